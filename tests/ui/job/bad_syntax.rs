use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job("export")]
struct NoName;

#[derive(Serialize, Deserialize, Job)]
#[job(kind)]
struct NoValue;

#[derive(Serialize, Deserialize, Job)]
#[job(kind: "export")]
struct Colon;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", keep_running = false)]
struct FlagWithValue;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", handler = "export")]
struct QuotedHandler;

#[derive(Serialize, Deserialize, Job)]
#[job = "export"]
struct NoParentheses;

fn main() {}
