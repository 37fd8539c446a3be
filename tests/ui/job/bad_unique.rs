use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_for = "1h")]
struct NoKey;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_key)]
struct KeyOnType;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_key = "all")]
struct TwoKeys(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_until = "done")]
struct UnknownEnd(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_until = "finished", unique_for = "1h")]
struct TwoRules(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", debounce = "5s")]
struct Unbounded(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_wait = "5s")]
struct NoDebounce(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", debounce = "1m", max_wait = "5s")]
struct ShortBound(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique_for = "0s")]
struct NoPeriod(#[job(unique_key)] u64);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", unique)]
struct Bare;

fn main() {}
