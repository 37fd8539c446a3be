//! The main workloads, which need nothing but the contestants' protocol.

use std::{iter, time::Duration};

use anyhow::{Context as _, Result};

use crate::{
    bout::{Bout, Job, PATIENCE},
    events::{Backlog, What},
    figure::Figure,
    stats::median,
    workload::Turn,
};

/// A handler that sleeps for this many milliseconds outlasts any bout.
pub(super) const FOREVER: u64 = 600_000;
/// A slower contestant's rate is taken from the jobs that it started in this time.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(8);
const HOT_TIME_LIMIT: Duration = Duration::from_secs(5);
const PINNED_TIME_LIMIT: Duration = Duration::from_secs(15);

/// Empty jobs, dealt round the groups.
pub(super) fn dealt(jobs: usize, groups: usize) -> impl Iterator<Item = Job> {
    (0..jobs).map(move |n| (format!("t{}", n % groups), 0))
}

pub(super) fn tenant_jobs(turn: &Turn) -> impl Iterator<Item = Job> + use<> {
    dealt(turn.count(100_000), 1000)
}

pub(super) fn in_group(group: &str, jobs: usize, ms: u64) -> impl Iterator<Item = Job> + use<> {
    iter::repeat_n((group.to_owned(), ms), jobs)
}

pub(super) fn drain(turn: &Turn) -> Result<Vec<Figure>> {
    work_off(turn, in_group("-", turn.count(100_000), 0), 1, 256, 0, TIME_LIMIT)
}

pub(super) fn tenants(turn: &Turn, processes: usize, slots: usize, limit: usize) -> Result<Vec<Figure>> {
    work_off(turn, tenant_jobs(turn), processes, slots, limit, TIME_LIMIT)
}

pub(super) fn singles(turn: &Turn) -> Result<Vec<Figure>> {
    let jobs = turn.count(100_000);
    work_off(turn, dealt(jobs, jobs), 1, 256, 1, TIME_LIMIT)
}

pub(super) fn hot(turn: &Turn) -> Result<Vec<Figure>> {
    work_off(turn, in_group("t", turn.count(5000), 0), 1, 16, 1, HOT_TIME_LIMIT)
}

/// Jobs of 10 ms on average, whose lengths differ from that by up to `spread`.
pub(super) fn paced(turn: &Turn, spread: u64) -> Result<Vec<Figure>> {
    let mut random = fastrand::Rng::with_seed(1);
    let jobs = tenant_jobs(turn).map(|(group, _)| (group, random.u64(10 - spread..=10 + spread)));
    work_off(turn, jobs, 8, 16, 1, TIME_LIMIT)
}

fn work_off(
    turn: &Turn,
    jobs: impl Iterator<Item = Job>,
    processes: usize,
    slots: usize,
    limit: usize,
    time_limit: Duration,
) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let jobs = bout.load(jobs)?;
    for _ in 0..processes {
        bout.work(slots, limit)?;
    }
    Ok(vec![Figure::rate(bout.rate(jobs.clone(), jobs.len(), time_limit)?)])
}

pub(super) fn pinned(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let jobs = bout.load(tenant_jobs(turn))?;
    let _snapshot = bout.hold_snapshot()?;
    bout.work(256, 1)?;
    Ok(vec![Figure::rate(bout.rate(jobs.clone(), jobs.len(), PINNED_TIME_LIMIT)?)])
}

pub(super) fn unanalyzed(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let (jobs, _) = bout.send("load", tenant_jobs(turn))?;
    bout.database.run("checkpoint")?;
    bout.work(256, 1)?;
    Ok(vec![Figure::rate(bout.rate(jobs.clone(), jobs.len(), TIME_LIMIT)?)])
}

pub(super) fn crowd(turn: &Turn) -> Result<Vec<Figure>> {
    let groups = turn.count(2000);
    let mut bout = Bout::new(turn)?;
    bout.load((0..2 * groups).map(|n| (format!("busy{}", n % groups), FOREVER)))?;
    bout.work(groups + 100, 1)?;
    bout.require(What::Started, groups, PATIENCE)?;
    let (jobs, _) = bout.send("load", in_group("t", turn.count(5000), 0))?;
    Ok(vec![Figure::rate(bout.rate(jobs.clone(), jobs.len(), HOT_TIME_LIMIT)?)])
}

/// Small groups, behind this many jobs of a group whose first job never ends.
pub(super) fn behind(turn: &Turn, backlog: usize) -> Result<Vec<Figure>> {
    let small = turn.count(20_000);
    let mut bout = Bout::new(turn)?;
    let jobs = bout.load(in_group("whale", backlog, FOREVER).chain(dealt(small, 100)))?;
    bout.work(256, 1)?;
    Ok(vec![Figure::rate(bout.rate(jobs, small + 1, TIME_LIMIT)?)])
}

pub(super) fn bulk(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    let (jobs, took) = bout.send("load", dealt(turn.count(300_000), 1000))?;
    Ok(vec![Figure::rate(jobs.len() as f64 / took.as_secs_f64())])
}

pub(super) fn latency(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.load(in_group("-", 1, 0))?;
    bout.work(16, 0)?;
    // That first job shows that the worker is up.
    bout.require(What::Started, 1, PATIENCE)?;
    turn.rig.waiter.sleep(Duration::from_secs(1))?;
    let (jobs, _) = bout.send("trickle", in_group("-", turn.count(200), 0))?;
    let events = bout.require(What::Started, jobs.len(), PATIENCE)?;
    let waits = Backlog::default().waits(&events);
    Ok(vec![Figure::new("ms", median(&waits).context("no job was logged as queued")?)])
}
