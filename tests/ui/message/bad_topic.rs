use evenkeel::Message;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Message)]
struct Missing;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "")]
struct Empty;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = signed_up)]
struct Unquoted;

#[derive(Serialize, Deserialize, Message)]
#[message(topic)]
struct NoValue;

#[derive(Serialize, Deserialize, Message)]
#[message("user.signed_up")]
struct NoName;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a", topic = "b")]
struct Twice;

fn publish(client: &evenkeel::Client) {
    let _ = client.publish(&Missing);
}

fn main() {}
