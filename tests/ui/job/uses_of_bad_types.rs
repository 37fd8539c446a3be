use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read")]
#[job(uses(resource = "host", key = hosts))]
#[job(uses(resource = "tokens", cost = price))]
#[job(uses(resource = "provider", key = provder))]
struct Read {
    hosts: Vec<String>,
}

impl Read {
    fn price(&self) -> f64 {
        0.5
    }
}

fn main() {}
