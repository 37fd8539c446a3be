//! What Evenkeel's processes take: memory, log, and statements when there is nothing to do.

use std::time::{Duration, Instant};

use anyhow::Result;
use evenkeel_bench::LARGE_PAYLOAD;

use super::{shared::FOREVER, size::fill_ready};
use crate::{
    bout::{Bout, PATIENCE},
    events::{What, peak_running},
    figure::Figure,
    machine::peak_rss,
    workload::Turn,
};

pub(super) fn backlog(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    fill_ready(&mut bout, turn.count(1_000_000))?;
    bout.settle()?;
    let worker = bout.work(256, 1)?;
    bout.require(What::Started, turn.count(200_000), 4 * PATIENCE)?;
    Ok(vec![megabytes(peak_rss(worker)?)])
}

pub(super) fn sleepers(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let jobs = bout.load((0..turn.count(10_000)).map(|n| (format!("t{n}"), FOREVER)))?;
    let worker = bout.work(jobs.len(), 1)?;
    let events = bout.watch(What::Started, jobs.len(), PATIENCE)?;
    Ok(vec![Figure::new("handlers at once", peak_running(&events) as f64), megabytes(peak_rss(worker)?)])
}

pub(super) fn idle(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    bout.subject("serve", &[16, 20, 20])?;
    bout.await_idle_workers(1)?;
    let (at_first, began) = (bout.statements("%")?, Instant::now());
    turn.rig.waiter.sleep(turn.rig.options.span(Duration::from_secs(30)))?;
    let rate = (bout.statements("%")? - at_first) / began.elapsed().as_secs_f64();
    // A worker that has died would make no statements.
    bout.events()?;
    Ok(vec![Figure::new("statements/s", rate)])
}

pub(super) fn enqueue(turn: &Turn) -> Result<Vec<Figure>> {
    let peak_with = |jobs| {
        let mut bout = Bout::new(turn)?;
        bout.load([])?;
        let producer = bout.subject("enqueue-many", &[jobs])?;
        bout.require(What::Queued, 1, 10 * PATIENCE)?;
        peak_rss(producer)
    };
    let many = turn.count(1_000_000);
    let few = many / 10;
    let (with_few, with_many) = (peak_with(few)?, peak_with(many)?);
    let each = (with_many - with_few) / (many - few) as f64;
    Ok(vec![megabytes(with_many), Figure::new("bytes for each job beyond the first tenth", each)])
}

/// The first change of a page after a checkpoint logs the whole page, so jobs that have waited through one are measured apart.
pub(super) fn log(turn: &Turn) -> Result<Vec<Figure>> {
    let jobs = turn.count(2000);
    let logged_for_each_byte = |waits_through_checkpoint: bool| {
        let mut bout = Bout::new(turn)?;
        bout.load([])?;
        bout.set_up("large", &[jobs])?;
        if waits_through_checkpoint {
            bout.settle()?;
        }
        let position = "select (pg_current_wal_insert_lsn() - '0/0')::float8";
        let at_first: f64 = bout.database.value(position, &[])?;
        bout.work(64, 1)?;
        bout.require(What::Started, jobs, PATIENCE)?;
        bout.stop()?;
        anyhow::Ok((bout.database.value::<f64>(position, &[])? - at_first) / (jobs * LARGE_PAYLOAD) as f64)
    };
    Ok(vec![
        Figure::new("bytes of log for a byte of payload", logged_for_each_byte(false)?),
        Figure::new("the same, with a checkpoint after the enqueue", logged_for_each_byte(true)?),
    ])
}

fn megabytes(bytes: f64) -> Figure {
    Figure::new("MB of peak RSS", bytes / 1e6)
}
