use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export {
    #[job(group)]
    tenants: Vec<String>,
}

fn main() {}
