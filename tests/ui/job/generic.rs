use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export<T>(T);

#[handler]
async fn export(_: Export<u8>) {}

fn main() {}
