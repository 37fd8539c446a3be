//! What a handler function returns.

use evenkeel_core::{BoxError, Outcome};
use serde::Serialize;

/// Says what a function's return value means for its job.
pub fn into_outcome<R: IntoOutcome<Marker>, Marker>(returned: R) -> Outcome {
    returned.into_outcome()
}

/// A handler's return type.
///
/// `Marker` keeps the two impls for `Result` apart: coherence assumes that `Outcome` might become
/// `Serialize`. Since it is not, inference always finds one marker.
#[diagnostic::on_unimplemented(
    message = "a handler cannot return `{Self}`",
    label = "not a handler's return type",
    note = "return `()`, `Outcome` or `Result<T, E>`, where `T` is `Serialize` or `Outcome`, and `E` converts to `Box<dyn Error + Send + Sync>`"
)]
pub trait IntoOutcome<Marker> {
    /// What this value means for the job.
    fn into_outcome(self) -> Outcome;
}

pub enum Plain {}
pub enum Serialized {}

#[diagnostic::do_not_recommend]
impl IntoOutcome<Plain> for () {
    fn into_outcome(self) -> Outcome {
        Outcome::success()
    }
}

#[diagnostic::do_not_recommend]
impl IntoOutcome<Plain> for Outcome {
    fn into_outcome(self) -> Outcome {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError>> IntoOutcome<Plain> for Result<Outcome, E> {
    fn into_outcome(self) -> Outcome {
        self.unwrap_or_else(Outcome::fail)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize, E: Into<BoxError>> IntoOutcome<Serialized> for Result<T, E> {
    fn into_outcome(self) -> Outcome {
        self.map_or_else(Outcome::fail, |output| Outcome::output(&output))
    }
}

/// For a closure such as `|_: Export| async { todo!() }`, whose output is inferred to be `!`.
#[diagnostic::do_not_recommend]
impl IntoOutcome<Diverging> for <fn() -> ! as Returns>::Output {
    fn into_outcome(self) -> Outcome {
        self
    }
}

pub enum Diverging {}

/// Names `!`, which stable Rust accepts only as a return type.
pub trait Returns {
    type Output;
}

impl<R> Returns for fn() -> R {
    type Output = R;
}
