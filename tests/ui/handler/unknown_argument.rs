use evenkeel::{Context, Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn export(_: Export, _: Context, _bucket: String) {}

fn main() {}
