//! The tests of every area, in one program, so that no area waits for the slowest test of another.
//!
//! A test that changes what a process shares begins with `is_own_process`. Only `jobs::handlers` registers handlers.

mod batches;
mod business;
mod chaos;
mod connections;
mod controls;
mod dashboard;
mod deployment;
mod faults;
mod fleet;
mod hooks;
mod jobs;
mod limits;
mod manage;
mod model;
mod resources;
mod schedules;
mod shares;
mod surface;
mod topics;
mod unique;
mod views;
mod workflows;
