//! How long the migration from 0.1.0 holds its locks.

use anyhow::{Context as _, Result};

use super::size::{JOBS_IN_A_GROUP, multiply};
use crate::{bout::Bout, events::Backlog, figure::Figure, workload::Turn};

const DUMP: &str = include_str!("../../../../../tests/deployment/releases/dumps/0.1.0.sql");

pub(super) fn run(turn: &Turn) -> Result<Vec<Figure>> {
    Ok(vec![
        Figure::new("ms with ready jobs", migrate(turn, "evenkeel._ready", None)?),
        Figure::new("ms with scheduled jobs", migrate(turn, "evenkeel._scheduled", Some("run_at"))?),
    ])
}

fn migrate(turn: &Turn, table: &str, spread: Option<&str>) -> Result<f64> {
    let mut bout = Bout::new(turn)?;
    bout.database.run(DUMP)?;
    multiply(&bout, table, turn.count(1_000_000), JOBS_IN_A_GROUP, spread)?;
    bout.settle()?;
    bout.set_up("migrate", &[])?;
    Backlog::default().waits(&bout.events()?).pop().context("the migration was not logged")
}
