use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", handler = missing)]
struct Export;

fn main() {}
