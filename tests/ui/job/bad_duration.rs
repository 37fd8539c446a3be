use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", timeout = "ten minutes")]
struct Words;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", timeout = "10")]
struct NoUnit;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", timeout = 10)]
struct NoQuotes;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", timeout = "0s")]
struct Zero;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", timeout = "10M")]
struct MinutesOrMonths;

fn main() {}
