//! Group limits are strict, groups take turns, and a claim's cost does not grow with the backlog.

mod catching_up;
mod changes;
mod contention;
mod crowd;
mod debts;
mod declared;
mod due;
mod fairness;
mod fetch;
mod flat_cost;
mod large_claims;
mod large_jobs;
mod old_snapshots;
mod pools;
mod precedence;
mod priority;
mod producers;
mod purge;
mod races;
mod slots;
mod strict;
mod together;
mod turns;
mod waking;
