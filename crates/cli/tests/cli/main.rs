//! The `evenkeel` command, as a process on a real PostgreSQL.

mod business;
mod doctor;
mod enqueue;
mod fleet;
mod jobs;
mod kit;
mod limits;
mod migrate;
mod output;
mod resources;
mod serve;
mod settings;
mod story;
mod surface;
mod workflows;
