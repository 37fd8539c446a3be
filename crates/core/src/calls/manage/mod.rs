//! Looking at stored jobs, waiting for them, and changing what becomes of them.

mod change_many;
mod count;
mod edit;
mod erase;
mod filter;
mod handle;
mod holding;
mod info;
mod list;
mod moves;
mod preview;
mod progress;
mod purge;
mod rescue;
mod scan;
mod sweep;
mod wait;

pub use change_many::{ChangeMany, Changed};
pub use count::Count;
pub use edit::JobEdit;
pub use erase::{Erase, Erased};
pub use filter::JobFilter;
pub use handle::{Cancellation, Change, Deletion, JobHandle};
pub use info::{Failure, JobInfo};
pub use list::ListJobs;
pub use preview::{Preview, Previewed};
pub use progress::{Progress, stale_claim};
pub use rescue::Rescue;
pub use wait::Waited;

use crate::JobState;

/// What can be done to one job or to many.
#[derive(Debug, Clone)]
enum Action {
    Cancel,
    Retry,
    RunNow,
    Delete,
    Edit(JobEdit),
}

impl Action {
    /// The word for it in `_apply_action`.
    fn name(&self) -> &'static str {
        match self {
            Self::Cancel => "cancel",
            Self::Retry => "retry",
            Self::RunNow => "run_now",
            Self::Delete => "delete",
            Self::Edit(_) => "edit",
        }
    }

    /// The last argument of `_apply_action`.
    fn argument(&self) -> Result<Option<String>, crate::Error> {
        if let Self::Edit(edit) = self { edit.to_json().map(Some) } else { Ok(None) }
    }

    /// The states of the jobs that it can change.
    fn states(&self) -> &'static [JobState] {
        match self {
            Self::Cancel => JobState::CANCELLABLE,
            Self::Retry => JobState::RETRYABLE,
            Self::RunNow => &[JobState::Scheduled],
            Self::Delete => JobState::ALL,
            Self::Edit(edit) => edit.states(),
        }
    }

    /// Jobs that are started keep their order. Jobs that are ended go newest first, so that none makes way for
    /// another that is about to be ended too.
    fn is_newest_first(&self) -> bool {
        matches!(self, Self::Cancel | Self::Delete)
    }
}
