//! Background jobs on PostgreSQL, with strict and fair limits for each tenant.

pub use evenkeel_core::{
    BoxError, Cancellation, Client, ClientBuilder, Enqueue, EnqueueMany, Error, ErrorKind, Failure, Fetch, Fetched,
    FetchedJob, Finish, GroupHandle, GroupKey, Job, JobHandle, JobId, JobInfo, JobState, Kind, Limit, NewJob, Outcome,
    Param, QueueHandle, Transaction,
};
pub use evenkeel_macros::Job;
#[cfg(feature = "worker")]
pub use evenkeel_macros::handler;
#[cfg(feature = "worker")]
#[doc(hidden)]
pub use evenkeel_worker::__private;
#[cfg(feature = "worker")]
pub use evenkeel_worker::{
    Context, Handler, IntoHandler, Queue, Shared, StopReason, Worker, WorkerBuilder, async_trait,
};
