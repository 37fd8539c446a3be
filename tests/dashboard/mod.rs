//! The dashboard, over HTTP on loopback and in a real browser, and the rollups behind its charts.

mod actions;
mod browser;
mod common;
mod guards;
mod installations;
mod live;
mod metrics;
mod pages;
mod questions;
mod resources;
mod rollups;
mod story;
mod surface;
mod why;
mod workflows;
