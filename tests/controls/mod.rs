//! Tiers, caps, a worker's own limits, rates, pauses, weights and sequences.

mod as_data;
mod bad_input;
mod cap;
mod common;
mod flat_cost;
mod from_sql;
mod holds;
mod leftovers;
mod parsing;
mod pause;
mod precedence;
mod rates;
mod sequence_endings;
mod sequence_races;
mod sequences;
mod sleep;
mod snooze;
mod tiers;
mod weights;
mod worker_slots;
