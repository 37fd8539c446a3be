use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", handler = import)]
struct Export;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "import")]
struct Import;

async fn import(_: Import) {}

fn main() {}
