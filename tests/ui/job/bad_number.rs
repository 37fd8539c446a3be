use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_attempts = 0)]
struct NoAttempts;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_attempts = 1_000_001)]
struct TooManyAttempts;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_attempts = "5")]
struct Quoted;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", priority = -40000)]
struct TooLow;

fn main() {}
