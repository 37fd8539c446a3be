use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", queue = "exports")]
#[job(queue = "reports")]
struct Export;

fn main() {}
