//! Unique keys, debounce and deadlines, and the other options of a new job.

mod arguments;
mod bulk;
mod cleanup;
mod common;
mod deadlines;
mod debounce;
mod deploys;
mod other_features;
mod races;
mod rules;
