use evenkeel::Message;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a", queue = "mail")]
struct Unknown;

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a", group = "tenant")]
struct GroupOnType;

#[derive(Serialize, Deserialize, Message)]
struct TopicOnField(#[message(topic = "a")] String);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a")]
struct UnknownOnField(#[message(tenant)] String);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a")]
struct GroupWithValue(#[message(group = true)] String);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a")]
struct TwoGroups(#[message(group)] String, #[message(group)] String);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a")]
enum GroupInVariant {
    Only(#[message(group)] String),
}

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "a")]
struct Generic<T>(T);

fn main() {}
