use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", at_most_once, max_attempts = 3)]
struct Retried;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", on_dead = Undying)]
struct Undying;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", on_dead = "cleanup")]
struct Quoted;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", deadline = "tomorrow")]
struct Vague;

fn main() {}
