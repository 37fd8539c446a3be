use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export {
    #[job(group)]
    tenant: String,
    #[job(group)]
    region: String,
}

fn main() {}
