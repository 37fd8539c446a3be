use evenkeel::{Job, handler};
use serde::Deserialize;

#[derive(Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn export(_: Export) {}

fn main() {}
