use evenkeel::{Job, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

struct Exporter;

impl Exporter {
    #[handler]
    async fn export(&self, _: Export) {}
}

fn main() {}
