use evenkeel::{Job, handler};
use serde::Serialize;

#[derive(Serialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn export(_: Export) {}

fn main() {}
