use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn bare_output(_: Export) -> u64 {
    7
}

#[handler]
async fn unit_error(_: Export) -> Result<u64, ()> {
    Ok(7)
}

fn main() {}
