//! What tiers, rates, weights and held groups cost.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use evenkeel_bench::{HELD_GROUPS, held_group};

use super::{
    Figure, Turn,
    shared::{TIME_LIMIT, tenant_jobs},
};
use crate::bout::{Bout, PATIENCE};

const HELD_BACKLOG: usize = 20;

pub(super) fn on_every_group(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", [])?;
    bout.set_up("tiers", &[])?;
    Ok(vec![Figure::rate(tenants(turn, &mut bout)?)])
}

pub(super) fn paused(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = with_backlogs(turn)?;
    bout.set_up("pause", &[])?;
    Ok(vec![Figure::rate(tenants(turn, &mut bout)?)])
}

/// Each of these groups starts one job before its rate puts it to sleep, so that time is measured apart.
pub(super) fn throttled(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = with_backlogs(turn)?;
    bout.set_up("throttle", &[])?;
    let at_first = tenants(turn, &mut bout)?;

    let began = Instant::now();
    let started = "select count(*) from evenkeel._finished where group_key like '%held%'";
    while bout.database.value::<i64>(started, &[])? < HELD_GROUPS as i64 {
        ensure!(began.elapsed() < PATIENCE, "the throttled groups did not each start a job in {PATIENCE:?}");
        turn.rig.waiter.sleep(Duration::from_secs(1))?;
    }
    bout.stop()?;
    Ok(vec![Figure::rate(tenants(turn, &mut bout)?), Figure::new("jobs/s while they fall asleep", at_first)])
}

fn with_backlogs<'a>(turn: &'a Turn) -> Result<Bout<'a>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", (0..HELD_GROUPS * HELD_BACKLOG).map(|n| (held_group(n % HELD_GROUPS), 0)))?;
    Ok(bout)
}

fn tenants(turn: &Turn, bout: &mut Bout) -> Result<f64> {
    let jobs = bout.load(tenant_jobs(turn))?;
    bout.work(256, 1)?;
    bout.rate(jobs.clone(), jobs.len(), TIME_LIMIT)
}
