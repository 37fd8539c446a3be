use evenkeel::Job;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses = "tokens")]
struct NoParentheses;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(key = provider))]
struct NoResource;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = ""))]
struct EmptyResource;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "tokens", key = "provider"))]
struct QuotedKey;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "tokens", cost = -1))]
struct NegativeCost;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "tokens", cost = 1))]
struct CostOrField(String, u32);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "tokens", weight = 2))]
struct Unknown;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "tokens", resource = "gpu"))]
struct TwoInOne;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", uses(resource = "gpu"), uses(resource = "gpu", cost = 2))]
struct Repeated;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read", resource = "gpu")]
struct Bare;

fn main() {}
