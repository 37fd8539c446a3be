//! The dashboard, over HTTP on loopback and in a real browser, and the rollups behind its charts.

mod actions;
mod browser;
mod common;
mod edits;
mod guards;
mod installations;
mod live;
mod metrics;
mod moves;
mod pages;
mod questions;
mod rescues;
mod resources;
mod rollups;
mod story;
mod surface;
mod why;
mod workflows;
