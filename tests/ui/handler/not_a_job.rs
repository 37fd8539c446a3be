use evenkeel::handler;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Export;

#[handler]
async fn export(_: Export) {}

fn main() {}
