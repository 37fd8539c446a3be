//! What tiers, rates, weights and held groups cost.

use std::time::Duration;

use anyhow::{Context as _, Result};
use evenkeel_bench::{HELD_GROUPS, held_group, now};

use super::shared::{TIME_LIMIT, tenant_jobs};
use crate::{bout::Bout, figure::Figure, workload::Turn};

const HELD_BACKLOG: usize = 20;

pub(super) fn on_every_group(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", [])?;
    bout.set_up("tiers", &[])?;
    let jobs = bout.load(tenant_jobs(turn))?;
    bout.work(256, 1)?;
    Ok(vec![Figure::rate(bout.rate(jobs.clone(), jobs.len(), TIME_LIMIT)?)])
}

pub(super) fn paused(turn: &Turn) -> Result<Vec<Figure>> {
    beside_held_groups(turn, "pause", 0)
}

/// Each of these groups starts one job before its rate puts it to sleep.
pub(super) fn throttled(turn: &Turn) -> Result<Vec<Figure>> {
    beside_held_groups(turn, "throttle", HELD_GROUPS)
}

/// The time runs from the worker's launch, since held groups may cost most before the first job starts.
fn beside_held_groups(turn: &Turn, hold: &str, held_starts: usize) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", (0..HELD_GROUPS * HELD_BACKLOG).map(|n| (held_group(n % HELD_GROUPS), 0)))?;
    bout.set_up(hold, &[])?;
    let jobs = bout.load(tenant_jobs(turn))?;
    let (wanted, launched) = (jobs.len() + held_starts, now());
    bout.work(256, 1)?;
    let starts = bout.starts(0..jobs.end, wanted, TIME_LIMIT)?;
    let last_start = *starts.last().context("no job started")?;
    let took = if starts.len() < wanted { now() } else { last_start } - launched;
    let in_first_second = starts.partition_point(|&start| start < launched + Duration::from_secs(1));
    Ok(vec![
        Figure::rate(starts.len() as f64 / took.as_secs_f64()),
        Figure::new("jobs in the first second", in_first_second as f64),
    ])
}
