//! Steps, signals and children, as the database holds them. `sql/workflow/suspend_and_wake.sql` has the mechanism.

mod children;
mod info;
mod signal;
mod steps;

pub use children::add_children;
pub use info::{StepInfo, StepKind, WorkflowInfo};
pub use signal::{Signal, Signalled};
pub use steps::{
    MOST_STORED_BYTES, NewStep, StoredStep, Written, complete_step, decode_stored, encode_step, read_steps,
    store_steps, validate_step_name,
};
