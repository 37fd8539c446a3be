use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
async fn no_size(_: Vec<Export>) {}

#[handler(batch = 100)]
async fn one_job(_: Export) {}

#[handler(batch = 100)]
async fn slice(_: &[Export]) {}

#[handler(batch)]
async fn bare(_: Vec<Export>) {}

#[handler(batch = 0)]
async fn empty(_: Vec<Export>) {}

#[handler(gather = "1s")]
async fn only_gathers(_: Export) {}

#[handler(batch = 100, gather = "2d")]
async fn gathers_for_long(_: Vec<Export>) {}

#[handler(batch = 100)]
async fn bare_outputs(_: Vec<Export>) -> Result<Vec<u64>, String> {
    Ok(Vec::new())
}

fn main() {}
