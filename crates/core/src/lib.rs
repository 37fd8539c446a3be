//! Evenkeel's schema, jobs and client. Applications use them through the `evenkeel` crate.
//!
//! Imports point one way: `calls` uses `connection`, and both use `types`.

mod calls;
mod connection;
mod types;

pub use calls::{
    doctor::{Diagnose, Finding, Severity},
    enqueue::{Detailed, Enqueue, EnqueueMany, NewJob},
    fetch::{Extended, Fetch, Fetched, FetchedJob, Finish},
    limits::{
        AssignTiers, ChangeHold, ChangeLimits, GroupHandle, HeldGroup, Hold, KeyHandle, QueueHandle, ResourceHandle,
        TenantHandle, TierHandle,
    },
    list::List,
    manage::{
        Cancellation, Change, ChangeMany, Changed, Count, Deletion, Erase, Erased, Failure, JobEdit, JobFilter,
        JobHandle, JobInfo, ListJobs, Preview, Previewed, Rescue, Waited,
    },
    observe::{
        DayUsage, DelayCause, Explanation, GroupInfo, GroupUsage, HeldBack, KeyInfo, LimitSource, MovedKind, QueueInfo,
        Reason, ResourceInfo, Rollup, Setting, TierInfo, TierLimits, UsageFilter, WorkerInfo,
    },
    schedule::{
        ListSchedules, MissedTicks, Overlap, RemoveSchedule, Schedule, ScheduleHandle, ScheduleInfo, SetSchedule,
        Timing,
    },
    topic::{Message, Publish, Subscription},
    workflow::{Signal, Signalled, StepInfo, StepKind, WorkflowInfo},
};
#[doc(hidden)]
pub use calls::{
    engine,
    observe::{GroupSearch, Limits, QueueOutline, with_limits},
};
pub use connection::{
    client::{Client, ClientBuilder},
    migrate::migration_sql,
    transaction::{Param, Transaction},
};
pub use deadpool_postgres;
pub use evenkeel_connect::{Credentials, Login};
pub use types::{
    dead_job::DeadJob,
    enqueued::Enqueued,
    error::{BoxError, Error, ErrorKind},
    figure::Figure,
    group_key::GroupKey,
    job::{Job, JobId},
    kind::Kind,
    limit::Limit,
    outcome::{Outcome, OutcomeKind},
    page::Page,
    rate::Rate,
    state::JobState,
    unique::Unique,
    uses::{Cost, Use},
};
#[doc(hidden)]
pub use types::{display, limit_kinds};
