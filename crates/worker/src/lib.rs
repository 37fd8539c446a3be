//! Evenkeel's worker. Applications use it through the `evenkeel` crate.

mod alarm;
mod attempt;
mod batch;
mod builder;
mod call;
mod catalog;
mod complete;
mod context;
mod dispatch;
mod error;
mod fleet;
mod handler;
mod hooks;
mod installation;
mod lease;
mod listen;
mod outage;
mod own_runtime;
mod process;
mod queue;
mod resource;
mod schedules;
mod settings;
mod signals;
mod startup;
mod supervise;
mod telemetry;
#[cfg(feature = "testing")]
pub mod testing;
mod upkeep;
mod worker;
mod workflow;

pub use async_trait::async_trait;
pub use builder::WorkerBuilder;
pub use call::StopReason;
pub use complete::Complete;
pub use context::Context;
#[doc(hidden)]
pub use handler::__private;
pub use handler::{Batched, Handler, IntoHandler, Shared};
pub use hooks::Next;
pub use queue::{Queue, Tier};
pub use resource::Resource;
pub use telemetry::{GroupMetrics, HISTOGRAM_BUCKETS};
pub use worker::Worker;
pub use workflow::{ChildError, CompleteStep, StepError};
