//! What runs a job: the [`Handler`] trait, and how functions become handlers.

mod batched;
mod examine;
mod function;
mod input;
mod into_handler;
mod output;
mod registration;
mod shared;
#[cfg(test)]
mod tests;

use async_trait::async_trait;
use evenkeel_core::{Kind, Outcome};

pub use self::{batched::Batched, into_handler::IntoHandler, shared::Shared};
pub(crate) use self::{
    batched::Batching,
    examine::{Decoded, Examine},
    registration::registered,
    shared::SharedValues,
};
use crate::Context;

/// Runs the jobs of one kind.
///
/// Most handlers are async functions, under `#[handler]`. Implement this trait for one that has
/// state of its own, or whose kind has no type of its own. Its jobs have only the group and other keys
/// that their producer gave them, since there is no type to ask for those that are missing.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering};
///
/// # use async_trait::async_trait;
/// # use evenkeel_core::{Kind, Outcome};
/// # use evenkeel_worker::{Context, Handler};
/// struct Counter(AtomicU64);
///
/// #[async_trait]
/// impl Handler for Counter {
///     fn kind(&self) -> Kind {
///         Kind::new("count")
///     }
///
///     async fn handle(&self, _: Context) -> Outcome {
///         Outcome::output(&self.0.fetch_add(1, Ordering::Relaxed))
///     }
/// }
/// ```
#[async_trait]
pub trait Handler: Send + Sync + 'static {
    /// The kind that this handler serves. It must be the same at every call.
    fn kind(&self) -> Kind;

    /// Makes one attempt at a job. Many attempts may run at once.
    async fn handle(&self, ctx: Context) -> Outcome;
}

/// What the macros' code calls. Not part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use inventory::submit;

    pub use super::{
        batched::batch_function,
        function::{function, handler_of},
        input::{argument, job, jobs},
        output::{into_outcome, into_outcomes},
        registration::{Entry, Registration},
    };
}
