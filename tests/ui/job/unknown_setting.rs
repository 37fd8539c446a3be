use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(knid = "export")]
struct Misspelt;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_retries = 5)]
struct Similar;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", colour = "red")]
struct Unheard;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct OnField(#[job(gruop)] String);

fn main() {}
