use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn any<J: Job>(_: J) {}

#[handler]
async fn export(_: Export, _: impl Send) {}

fn main() {}
