use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", group = "tenant")]
struct GroupOnType;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
struct QueueOnField(#[job(queue = "exports")] String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export")]
enum GroupInEnum {
    Report(#[job(group)] String),
}

#[derive(Serialize, Deserialize, Job)]
enum KindOnVariant {
    #[job(kind = "report")]
    Report,
}

fn main() {}
