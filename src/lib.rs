//! Background jobs on PostgreSQL, with strict and fair limits for each tenant.
//!
//! A *job* waits in a *queue*, and may belong to a *group*, which is usually a tenant. A group never has more
//! handlers running than its *limit*, on all workers together. Groups share the slots by time, so one tenant's flood holds up no other.
//!
//! ```no_run
//! use evenkeel::{Client, Context, Job, Queue, Worker, handler};
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize, Job)]
//! #[job(kind = "export", queue = "exports", max_attempts = 5, timeout = "10m")]
//! struct Export {
//!     #[job(group)]
//!     tenant: String,
//!     report: u64,
//! }
//!
//! #[handler]
//! async fn export(job: Export, ctx: Context) -> anyhow::Result<()> {
//!     println!("report {} for {}, attempt {}", job.report, job.tenant, ctx.attempt());
//!     Ok(())
//! }
//!
//! #[tokio::main]
//! async fn main() -> anyhow::Result<()> {
//!     let client = Client::connect(&std::env::var("DATABASE_URL")?).await?;
//!     client.migrate().await?;
//!     client.enqueue(&Export { tenant: "acme".into(), report: 7 }).await?;
//!
//!     // Each tenant may run two exports at once, except this one.
//!     client.queue("exports").group("acme").set_concurrency(10).await?;
//!     Worker::builder(client).queue(Queue::new("exports").group_concurrency(2)).run().await?;
//!     Ok(())
//! }
//! ```
//!
//! A job runs again after a failure, a lost lease or a shutdown deadline, so **handlers must be idempotent**.
//!
//! # Where to look
//!
//! | To | See |
//! | --- | --- |
//! | Connect, and create the schema | [`Client`], [`ClientBuilder`], [`Client::migrate`] |
//! | Declare a job | [`derive(Job)`](macro@Job), [`GroupKey`] |
//! | Enqueue, also in your own transaction | [`Client::enqueue`], [`Client::enqueue_many`], [`Enqueue::on`](call::Enqueue::on) |
//! | Give one event to several kinds of job | [`derive(Message)`](macro@Message), [`Client::publish`] |
//! | Write a handler | [`#[handler]`](macro@handler), [`Context`], [`Shared`], [`Outcome`], [`Handler`] |
//! | Store steps; wait for a time, a signal or other jobs | [`Context::step`], [`Context::sleep`], [`Context::signal`], [`Context::children`], [`Enqueue::after`](call::Enqueue::after) |
//! | Take many jobs in one call | [`Batched`], [`Context::batch`] |
//! | Run handlers | [`WorkerBuilder`], [`Worker`] |
//! | Limit groups | [`Queue`] in code; [`QueueHandle`] and [`GroupHandle`] while workers run |
//! | Set tiers, rates and weights; pause | [`Tier`], [`Client::assign_tier`], [`Rate`], [`GroupHandle::pause`] |
//! | Stop a tenant in every queue | [`TenantHandle::hold`] |
//! | Keep out duplicates | [`Unique`] |
//! | Run a job by cron or at an interval | [`Schedule`], [`WorkerBuilder::schedule`], [`Client::set_schedule`] |
//! | Look up, wait for, cancel, retry or delete a job | [`JobHandle`] |
//! | List, count or change many jobs; erase a tenant | [`Client::jobs`], [`Client::erase_group`] |
//! | See why a job waits, and how queues and groups stand | [`JobHandle::explain`], [`Client::queues`], [`QueueHandle::groups`] |
//! | Take jobs without a worker | [`QueueHandle::fetch`] |
//! | Check the database; migrate with another tool | [`Client::diagnose`], [`migration_sql`] |
//!
//! The manual, in the repository's `docs` directory, covers guarantees, metrics, deployment and the SQL interface.
//!
//! # Features
//!
//! | Feature | Default | What it adds |
//! | --- | --- | --- |
//! | `worker` | on | Handlers, workers and their metrics. A program that only enqueues and manages jobs can do without. |
//! | `opentelemetry` | off | The span of each attempt continues the trace of its enqueue, with `opentelemetry` 0.33. |
//! | `sqlx` | off | Joining a [`Transaction`] of sqlx 0.9. |
//! | `testing` | off | The module `testing`, for your own tests. Turn it on in `[dev-dependencies]`. |
//! | `uuid` | off | `uuid::Uuid` as a group key. |

pub use evenkeel_core::{
    BoxError, Cancellation, Changed, Client, ClientBuilder, Cost, Credentials, DeadJob, Deletion, Enqueued, Erased,
    Error, ErrorKind, Extended, Fetched, FetchedJob, GroupHandle, GroupKey, Job, JobEdit, JobFilter, JobHandle, JobId,
    JobState, KeyHandle, Kind, Limit, Login, Message, MissedTicks, NewJob, Outcome, OutcomeKind, Overlap, Param,
    Previewed, QueueHandle, Rate, Rescue, ResourceHandle, Schedule, ScheduleHandle, Signalled, TenantHandle,
    TierHandle, Timing, Transaction, Unique, UsageFilter, Use, Waited, deadpool_postgres, migration_sql,
};
#[cfg(feature = "worker")]
pub use evenkeel_macros::handler;
pub use evenkeel_macros::{Job, Message};
#[cfg(feature = "worker")]
#[doc(hidden)]
pub use evenkeel_worker::__private;
#[cfg(feature = "testing")]
pub use evenkeel_worker::testing;
#[cfg(feature = "worker")]
pub use evenkeel_worker::{
    Batched, ChildError, Context, GroupMetrics, HISTOGRAM_BUCKETS, Handler, IntoHandler, Next, Queue, Resource, Shared,
    StepError, StopReason, Tier, Worker, WorkerBuilder, async_trait,
};

pub mod call {
    //! Calls that are made once they are awaited. You rarely name these types: look here for their options.
    //!
    //! A call with the method `on` can join a [`Transaction`](crate::Transaction) of yours instead.
    //!
    //! ```no_run
    //! # use evenkeel::{Client, Error, Job, deadpool_postgres::Transaction};
    //! # async fn example(client: Client, job: impl Job, tx: Transaction<'_>) -> Result<(), Error> {
    //! client.enqueue(&job).await?;
    //! client.enqueue(&job).priority(5).on(&tx).await?;
    //! # Ok(()) }
    //! ```

    pub use evenkeel_core::{
        AssignTiers, Change, ChangeHold, ChangeLimits, ChangeMany, Count, Detailed, Diagnose, Enqueue, EnqueueMany,
        Erase, Fetch, Finish, List, ListJobs, ListSchedules, Preview, Publish, RemoveSchedule, SetSchedule, Signal,
    };
    #[cfg(feature = "worker")]
    pub use evenkeel_worker::{Complete, CompleteStep};
}

pub mod observe {
    //! Jobs, queues, groups, resources, tiers, schedules and workers, as they were when they were read.
    //!
    //! ```no_run
    //! # async fn example(client: evenkeel::Client) -> Result<(), evenkeel::Error> {
    //! let acme = client.queue("exports").group("acme").get().await?;
    //! println!("{} ready, {} of {} running", acme.ready(), acme.running(), acme.concurrency().get());
    //! # Ok(()) }
    //! ```
    //!
    //! These types implement `Deserialize` only to read the database's replies. The format is private, and may change in
    //! any release. A job, a group and a reason also implement `Serialize`, in a format that later releases only add to.

    pub use evenkeel_core::{
        DayUsage, DelayCause, Explanation, Failure, Figure, Finding, GroupInfo, GroupUsage, HeldBack, HeldGroup, Hold,
        JobInfo, KeyInfo, LimitSource, MovedKind, Page, QueueInfo, Reason, ResourceInfo, Rollup, ScheduleInfo, Setting,
        Severity, StepInfo, StepKind, Subscription, TierInfo, TierLimits, WorkerInfo, WorkflowInfo,
    };
}

/// Has the tests compile the Rust in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}

    #[doc = include_str!("../docs/macros/job.md")]
    mod job_macro {}

    #[doc = include_str!("../docs/macros/message.md")]
    mod message_macro {}

    #[doc = include_str!("../docs/macros/handler.md")]
    mod handler_macro {}

    #[doc = include_str!("../docs/architecture.md")]
    mod architecture {}

    #[cfg(feature = "testing")]
    #[doc = include_str!("../docs/batches.md")]
    mod batches {}

    #[doc = include_str!("../docs/cli.md")]
    mod cli {}

    #[doc = include_str!("../docs/connection-strings.md")]
    mod connection_strings {}

    #[doc = include_str!("../docs/controls.md")]
    mod controls {}

    #[doc = include_str!("../docs/dashboard.md")]
    mod dashboard {}

    #[doc = include_str!("../docs/deployment.md")]
    mod deployment {}

    #[doc = include_str!("../docs/from-pg-boss.md")]
    mod from_pg_boss {}

    #[doc = include_str!("../docs/guarantees.md")]
    mod guarantees {}

    #[doc = include_str!("../docs/handlers.md")]
    mod handlers {}

    #[doc = include_str!("../docs/hooks.md")]
    mod hooks {}

    #[doc = include_str!("../docs/jobs.md")]
    mod jobs {}

    #[doc = include_str!("../docs/limits.md")]
    mod limits {}

    #[doc = include_str!("../docs/managing.md")]
    mod managing {}

    #[doc = include_str!("../docs/metrics.md")]
    mod metrics {}

    #[doc = include_str!("../docs/tutorial.md")]
    mod tutorial {}

    #[doc = include_str!("../docs/scaling.md")]
    mod scaling {}

    #[doc = include_str!("../docs/operations.md")]
    mod operations {}

    #[doc = include_str!("../docs/monitoring.md")]
    mod monitoring {}

    #[doc = include_str!("../docs/observing.md")]
    mod observing {}

    #[doc = include_str!("../docs/performance.md")]
    mod performance {}

    #[doc = include_str!("../docs/usage.md")]
    mod usage {}

    #[doc = include_str!("../docs/topics.md")]
    mod topics {}

    #[cfg(feature = "sqlx")]
    #[doc = include_str!("../docs/transactions.md")]
    mod transactions {}

    #[doc = include_str!("../docs/schedules.md")]
    mod schedules {}

    #[doc = include_str!("../docs/pull.md")]
    mod pull {}

    #[doc = include_str!("../docs/resources.md")]
    mod resources {}

    #[doc = include_str!("../docs/results.md")]
    mod results {}

    #[doc = include_str!("../docs/sql.md")]
    mod sql {}

    #[doc = include_str!("../docs/upgrades.md")]
    mod upgrades {}

    #[doc = include_str!("../docs/unique.md")]
    mod unique {}
    #[cfg(feature = "testing")]
    #[doc = include_str!("../docs/workflows.md")]
    mod workflows {}

    #[doc = include_str!("../docs/running-once.md")]
    mod running_once {}

    #[cfg(feature = "testing")]
    #[doc = include_str!("../docs/testing.md")]
    mod testing {}
}
