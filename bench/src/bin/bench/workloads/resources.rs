//! What a resource costs, and how long a costly job waits for one.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::shared::TIME_LIMIT;
use crate::{
    bout::{Bout, PATIENCE},
    events::{Backlog, What},
    figure::Figure,
    stats::median,
    workload::Turn,
};

const LONGEST_RUN: Duration = Duration::from_secs(60);

pub(super) fn on_every_job(turn: &Turn, limit: usize) -> Result<Vec<Figure>> {
    let jobs = turn.count(100_000);
    let mut bout = Bout::new(turn)?;
    bout.send("load", [])?;
    bout.set_up("limit-keys", &[limit])?;
    bout.set_up("keyed", &[jobs])?;
    bout.settle()?;
    bout.work(256, 1)?;
    Ok(vec![Figure::rate(bout.rate(0..jobs, jobs, TIME_LIMIT)?)])
}

pub(super) fn costly(turn: &Turn) -> Result<Vec<Figure>> {
    let jobs = turn.count(10);
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    bout.set_up("limit-keys", &[10])?;
    bout.work(32, 0)?;
    bout.await_idle_workers(1)?;
    bout.subject("costly", &[jobs])?;

    // Only the costly jobs are logged as queued.
    let (began, mut backlog, mut waits) = (Instant::now(), Backlog::default(), Vec::new());
    while waits.len() < jobs {
        ensure!(began.elapsed() < LONGEST_RUN, "only {} of {jobs} costly jobs started in {LONGEST_RUN:?}", waits.len());
        waits.extend(backlog.waits(&bout.watch(What::Started, 1, PATIENCE)?));
    }
    Ok(vec![
        Figure::new("ms of waiting at most", waits.iter().copied().fold(0.0, f64::max)),
        Figure::new("ms of waiting at the median", median(&waits).context("there was no costly job")?),
    ])
}
