//! Steps, sleeps, signals, children and prerequisites.

mod children;
mod cost;
mod kit;
mod limits;
mod prerequisites;
mod races;
mod scene;
mod seeing;
mod steps;
mod trees;
mod waits;
