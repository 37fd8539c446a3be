use evenkeel::{IntoHandler, Job};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct Export;

fn serve<Marker>(_: impl IntoHandler<Marker>) {}

async fn export(_: Export, _bucket: String) {}

fn main() {
    serve(export);
}
