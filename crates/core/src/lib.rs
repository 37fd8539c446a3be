//! Evenkeel's schema, jobs and client. Applications use them through the `evenkeel` crate.

mod claimed;
mod client;
mod database;
mod dead_job;
#[doc(hidden)]
pub mod display;
mod doctor;
#[doc(hidden)]
pub mod engine;
mod enqueue;
mod error;
mod fetch;
mod group_key;
mod job;
mod json;
mod kind;
mod limits;
mod manage;
mod migrate;
mod observe;
mod options;
mod outcome;
mod page;
mod schedule;
mod schema;
#[cfg(feature = "sqlx")]
mod sqlx;
mod topic;
#[cfg(feature = "opentelemetry")]
mod trace;
mod transaction;
mod unique;
mod uses;
mod validate;
mod workflow;

pub use client::{Client, ClientBuilder};
pub use dead_job::DeadJob;
pub use deadpool_postgres;
pub use doctor::{Diagnose, Finding, Severity};
pub use enqueue::{Detailed, Enqueue, EnqueueMany, Enqueued, NewJob};
pub use error::{BoxError, Error, ErrorKind};
pub use evenkeel_connect::{Credentials, Login};
pub use fetch::{Extended, Fetch, Fetched, FetchedJob, Finish};
pub use group_key::GroupKey;
pub use job::{Job, JobId};
pub use kind::Kind;
pub use limits::{
    AssignTiers, ChangeHold, ChangeLimits, GroupHandle, HeldGroup, Hold, KeyHandle, Limit, QueueHandle, Rate,
    ResourceHandle, TenantHandle, TierHandle,
};
pub use manage::{
    Cancellation, Change, ChangeMany, Changed, Count, Deletion, Erase, Erased, Failure, JobEdit, JobFilter, JobHandle,
    JobInfo, JobState, ListJobs, Preview, Previewed, Rescue, Waited,
};
pub use migrate::migration_sql;
pub use observe::{
    DayUsage, DelayCause, Explanation, Figure, GroupInfo, GroupUsage, HeldBack, KeyInfo, LimitSource, List, QueueInfo,
    Reason, ResourceInfo, Rollup, Setting, TierInfo, TierLimits, UsageFilter, WorkerInfo,
};
pub use outcome::{Outcome, OutcomeKind};
pub use page::Page;
pub use schedule::{
    ListSchedules, MissedTicks, Overlap, RemoveSchedule, Schedule, ScheduleHandle, ScheduleInfo, SetSchedule, Timing,
};
pub use topic::{Message, Publish, Subscription};
pub use transaction::{Param, Transaction};
pub use unique::Unique;
pub use uses::{Cost, Use};
pub use workflow::{Signal, Signalled, StepInfo, StepKind, WorkflowInfo};
