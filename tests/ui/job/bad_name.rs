use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "")]
struct Empty;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = export)]
struct NoQuotes;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", queue = "exports ")]
struct Padded;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", aliases = ["old\nexport"])]
struct Control;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", aliases = "report")]
struct NoList;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", aliases = ["export"])]
struct OwnAlias;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx")]
struct Long;

fn main() {}
