//! Explanations, views and demand.

mod agreement;
mod common;
mod demand;
mod explain;
mod flat_cost;
mod groups;
mod queues;
mod workers;
