//! What a worker asks of the database. This serves `evenkeel-worker` alone, and may change in any release.

mod census;
mod completion;
mod declaration;
mod exchange;
mod kinds;
mod lease;
mod listener;
mod repair;
mod rollup;
mod schedules;
mod session;
mod testing;
mod upkeep;

pub use census::{Census, QUEUE_GAUGES, QueueGauge, RESOURCE_GAUGES, ResourceGauge, Watch};
pub use completion::{Completion, Inquiry, complete};
pub use declaration::{Declaration, Declarations, ResourceDeclaration};
pub use exchange::{Claim, ClaimStatus, Exchange, Exchanged, Remarks, Report};
pub use lease::{LockIdentity, QueueId, WorkerId, validate_worker_name};
pub use listener::{Hint, Listener};
pub use repair::{Holdings, Reconciled};
pub use rollup::Counts;
pub use schedules::{DeclaredSchedules, Fired, Plans, ScheduleFailure};
pub use session::Session;
pub use upkeep::{Tend, Tended};

#[cfg(feature = "opentelemetry")]
pub use crate::types::trace::{continue_trace, fail_span};
pub use crate::{
    calls::{
        enqueue::Tally,
        limits::Terms,
        manage::{Progress, stale_claim},
        workflow::{
            MOST_STORED_BYTES, NewStep, StoredStep, Written, add_children, complete_step, decode_stored, encode_step,
            read_steps, store_steps, validate_step_name,
        },
    },
    types::{
        claimed::Claimed,
        options::Options,
        outcome::{Ending, suspension},
    },
};

/// Checks a kind's names and settings.
pub fn validate_kind(kind: &crate::Kind) -> Result<(), crate::Error> {
    kind.validate()
}
