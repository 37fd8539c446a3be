use evenkeel::{Job, Message};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "user.signed_up")]
struct SignedUp;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "a", subscribe = SignedUp)]
struct WithValue(SignedUp);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "b", subscribe)]
struct NamedField {
    message: SignedUp,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "c", subscribe)]
struct OwnGroup(#[job(group)] SignedUp);

fn main() {}
