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

/// What a batch handler's return value means for its jobs.
pub enum Outcomes {
    ForAll(Outcome),
    ForEach(Vec<Outcome>),
}

/// Turns a batch handler's return value into [`Outcomes`].
pub struct Finish<R> {
    pub(super) convert: fn(R) -> Outcomes,
    pub(super) is_for_all: bool,
}

/// Says what a function's return type means for a batch.
pub fn into_outcomes<R: IntoOutcomes<Marker>, Marker>() -> Finish<R> {
    Finish { convert: R::into_outcomes, is_for_all: R::IS_FOR_ALL }
}

/// A batch handler's return type. It has no output for all jobs, so that a `Vec` of outputs is never stored with each.
#[diagnostic::on_unimplemented(
    message = "a batch handler cannot return `{Self}`",
    label = "not a batch handler's return type",
    note = "for all jobs return `()` or `Outcome`, or for each a `Vec` of `Outcome` or of `Result<T, E>`",
    note = "any of these may be in a `Result`, whose error fails all jobs"
)]
pub trait IntoOutcomes<Marker> {
    /// Whether no job of a batch can succeed while another fails.
    const IS_FOR_ALL: bool;

    /// What this value means for the jobs.
    fn into_outcomes(self) -> Outcomes;
}

#[diagnostic::do_not_recommend]
impl IntoOutcomes<Plain> for () {
    const IS_FOR_ALL: bool = true;

    fn into_outcomes(self) -> Outcomes {
        Outcomes::ForAll(Outcome::success())
    }
}

#[diagnostic::do_not_recommend]
impl IntoOutcomes<Plain> for Outcome {
    const IS_FOR_ALL: bool = true;

    fn into_outcomes(self) -> Outcomes {
        Outcomes::ForAll(self)
    }
}

#[diagnostic::do_not_recommend]
impl<R: IntoOutcome<Marker>, Marker> IntoOutcomes<Marker> for Vec<R> {
    const IS_FOR_ALL: bool = false;

    fn into_outcomes(self) -> Outcomes {
        Outcomes::ForEach(self.into_iter().map(R::into_outcome).collect())
    }
}

#[diagnostic::do_not_recommend]
impl<R: IntoOutcomes<Marker>, E: Into<BoxError>, Marker> IntoOutcomes<Marker> for Result<R, E> {
    const IS_FOR_ALL: bool = R::IS_FOR_ALL;

    fn into_outcomes(self) -> Outcomes {
        self.map_or_else(|error| Outcomes::ForAll(Outcome::fail(error)), R::into_outcomes)
    }
}
