//! Listing and changing jobs, erasing a group, results, and the pull API.

mod change_many;
pub(crate) mod common;
mod erase;
mod filters;
mod one_job;
mod paging;
mod progress;
mod pull;
mod pull_sql;
mod pull_transactions;
mod races;
mod waiting;
