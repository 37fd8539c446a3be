use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(queue = "exports")]
struct Export;

#[handler]
async fn export(_: Export) {}

fn main() {
    let _ = Export::KIND;
}
