//! Evenkeel's rate beside millions of other jobs. Those are loaded once, for all rounds.

use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use evenkeel_bench::QUEUE;

use super::shared::{TIME_LIMIT, in_group, tenant_jobs};
use crate::{
    bout::{Bout, PATIENCE},
    events::What,
    figure::Figure,
    workload::Turn,
};

pub(super) const JOBS_IN_A_GROUP: i64 = 10;
/// The group that `multiply.sql` begins with.
pub(super) const FIRST_GROUP: &str = "t0000000";

pub(super) fn waiting(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    fill_ready(&mut bout, turn.count(10_000_000))?;
    rounds(turn, || {
        bout.settle()?;
        bout.work(256, 1)?;
        let rate = bout.rate(0..usize::MAX, turn.count(100_000), TIME_LIMIT)?;
        bout.stop()?;
        Ok(rate)
    })
}

pub(super) fn scheduled(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    enqueue_one(&mut bout, "work", 30)?;
    multiply(&bout, "evenkeel._scheduled", turn.count(1_000_000), JOBS_IN_A_GROUP, Some("run_at"))?;
    tenants_on(turn, bout)
}

pub(super) fn history(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", in_group(FIRST_GROUP, 1, 0))?;
    bout.work(1, 1)?;
    bout.require(What::Started, 1, PATIENCE)?;
    bout.stop()?;
    multiply(&bout, "evenkeel._finished", turn.count(10_000_000), JOBS_IN_A_GROUP, Some("finished_at"))?;
    tenants_on(turn, bout)
}

pub(super) fn unserved(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    enqueue_one(&mut bout, "unserved", 0)?;
    multiply(&bout, "evenkeel._ready", turn.count(1_000_000), JOBS_IN_A_GROUP, None)?;
    tenants_on(turn, bout)
}

/// Makes this many empty jobs ready, on a fresh database.
pub(super) fn fill_ready(bout: &mut Bout, jobs: usize) -> Result<()> {
    fill_groups(bout, jobs, JOBS_IN_A_GROUP)
}

pub(super) fn fill_groups(bout: &mut Bout, jobs: usize, in_a_group: i64) -> Result<()> {
    bout.send("load", in_group(FIRST_GROUP, 1, 0))?;
    multiply(bout, "evenkeel._ready", jobs, in_a_group, None)
}

fn enqueue_one(bout: &mut Bout, kind: &str, in_days: u32) -> Result<()> {
    bout.send("load", [])?;
    enqueue_at(bout, kind, 0, FIRST_GROUP, SystemTime::now() + Duration::from_secs(24 * 60 * 60) * in_days)
}

/// Enqueues an empty job with this number.
pub(super) fn enqueue_at(bout: &Bout, kind: &str, job: usize, group: &str, run_at: SystemTime) -> Result<()> {
    let payload = format!(r#"{{"n":{job},"g":"{group}","ms":0}}"#);
    let enqueue = format!("select evenkeel.enqueue($1, '{payload}', $2, $3, run_at => $4)");
    bout.database.value::<i64>(&enqueue, &[&kind, &QUEUE, &group, &run_at]).map(drop)
}

pub(super) fn multiply(bout: &Bout, table: &str, jobs: usize, in_a_group: i64, spread: Option<&str>) -> Result<()> {
    let jobs = jobs as i64;
    bout.database.run(include_str!("multiply.sql"))?;
    let call = "select pg_temp.multiply($1::text::regclass, $2, $3, $4)";
    let rows: i64 = bout.database.value(call, &[&table, &jobs, &in_a_group, &spread])?;
    ensure!(rows == jobs, "{table} was filled with {rows} jobs in place of {jobs}");
    Ok(())
}

pub(super) fn tenants_on(turn: &Turn, mut bout: Bout) -> Result<Vec<Figure>> {
    rounds(turn, || {
        let jobs = bout.load(tenant_jobs(turn))?;
        bout.work(256, 1)?;
        // What a slow round leaves behind is worked off in the next, and counts there.
        let rate = bout.rate(0..jobs.end, jobs.len(), TIME_LIMIT)?;
        bout.stop()?;
        Ok(rate)
    })
}

fn rounds(turn: &Turn, mut rate: impl FnMut() -> Result<f64>) -> Result<Vec<Figure>> {
    (0..turn.rig.options.rounds).map(|_| rate().map(Figure::rate)).collect()
}
