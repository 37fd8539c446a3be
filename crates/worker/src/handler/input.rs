//! What a handler function takes.

use std::any::{TypeId, type_name};

use evenkeel_core::{BoxError, Job, Kind};

use super::{
    Examine, Shared,
    examine::{examine, examine_for_batch},
};
use crate::Context;

/// What a function's arguments ask of a worker.
pub struct Inputs {
    pub(super) kind: Kind,
    pub(super) examine: Examine,
    pub(super) needs: Vec<(TypeId, &'static str)>,
}

/// Makes one argument. Being a plain pointer, it can be called without repeating a trait bound.
type Extract<T> = fn(&Context) -> Result<T, BoxError>;

/// Begins the inputs of a function whose first argument is a `J`.
pub fn job<J: Job>() -> (Inputs, Extract<J>) {
    let inputs = Inputs { kind: J::KIND, examine: examine::<J>, needs: Vec::new() };
    (inputs, decode)
}

/// Begins the inputs of a function whose first argument is a batch of `J`.
pub fn jobs<J: Job>() -> (Inputs, Extract<Vec<J>>) {
    let inputs = Inputs { kind: J::KIND, examine: examine_for_batch::<J>, needs: Vec::new() };
    (inputs, |ctx| ctx.batch().iter().map(decode).collect())
}

/// Adds a later argument.
pub fn argument<A: Argument>(mut inputs: Inputs) -> (Inputs, Extract<A>) {
    inputs.needs.extend(A::need());
    (inputs, A::extract)
}

pub(super) fn decode<J: Job>(ctx: &Context) -> Result<J, BoxError> {
    Ok(ctx.0.decoded.take_or_decode(&ctx.0.job)?)
}

/// What may follow the job.
#[diagnostic::on_unimplemented(
    message = "a handler cannot take `{Self}`",
    label = "not `Context` or `Shared<T>`",
    note = "give the value to the worker with `.share(value)` and take it as `Shared<T>`, where `T` is `Send` and `Sync`"
)]
pub trait Argument: Sized + 'static {
    /// The shared value that this is made from, if any.
    fn need() -> Option<(TypeId, &'static str)>;

    /// Makes the argument for one attempt.
    fn extract(ctx: &Context) -> Result<Self, BoxError>;
}

#[diagnostic::do_not_recommend]
impl Argument for Context {
    fn need() -> Option<(TypeId, &'static str)> {
        None
    }

    fn extract(ctx: &Context) -> Result<Self, BoxError> {
        Ok(ctx.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> Argument for Shared<T> {
    fn need() -> Option<(TypeId, &'static str)> {
        Some((TypeId::of::<T>(), type_name::<T>()))
    }

    fn extract(ctx: &Context) -> Result<Self, BoxError> {
        ctx.shared().ok_or_else(|| {
            let name = type_name::<T>();
            format!("the worker shares no `{name}`: give it one with `.share(..)`").into()
        })
    }
}
