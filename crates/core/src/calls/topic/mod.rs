//! Topics: a message is published once, and each subscriber gets a job of its own.

mod publish;
mod subscription;

use serde::{Serialize, de::DeserializeOwned};

pub use publish::Publish;
pub use subscription::Subscription;
pub(crate) use subscription::{subscribe_kinds, subscription_row};

/// A type whose values are published to one topic. Derive it with `#[derive(Message)]`.
///
/// By hand, it is:
///
/// ```
/// # use evenkeel_core::Message;
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct SignedUp {
///     user: u64,
/// }
///
/// impl Message for SignedUp {
///     const TOPIC: &'static str = "user.signed_up";
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a message",
    label = "not a message",
    note = "add `#[derive(Serialize, Deserialize, Message)]` and `#[message(topic = \"..\")]` to the type"
)]
pub trait Message: Serialize + DeserializeOwned + Send + 'static {
    /// The name of the topic.
    const TOPIC: &'static str;

    /// The key of the group that every subscriber's job is in, if any.
    fn group(&self) -> Option<String> {
        None
    }

    /// The key of the sequence that every subscriber's job is in, if any.
    fn sequence(&self) -> Option<String> {
        None
    }
}
