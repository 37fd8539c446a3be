use evenkeel::{Context, Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn borrows_job(_: &Export) {}

#[handler]
async fn borrows_context(_: Export, _: &Context) {}

fn main() {}
