use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", handler = export)]
struct Export;

fn export(_: Export) {}

fn main() {}
