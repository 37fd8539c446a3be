use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct SignedUp;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", subscribe)]
struct Welcome(SignedUp);

fn main() {}
