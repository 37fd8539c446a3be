use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

#[handler]
fn export(_: Export) {}

fn main() {
    export(Export);
}
