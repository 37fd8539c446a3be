//! What many kinds and many queues cost.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use evenkeel_bench::now;

use super::{operate::time_command, shared::TIME_LIMIT};
use crate::{bout::Bout, figure::Figure, stats::milliseconds, workload::Turn};

const SLOTS: usize = 64;
const LONGEST_DRAIN: Duration = Duration::from_secs(20);
/// A backend that has gone idle may keep its count of transactions to itself for 10 s.
const COUNTS_ARRIVE_WITHIN: Duration = Duration::from_secs(11);

pub(super) fn spread(turn: &Turn, kinds: usize, queues: usize) -> Result<Vec<Figure>> {
    let jobs = turn.count(60_000);
    let mut bout = with_jobs(turn, jobs, kinds, queues)?;
    bout.subject("serve", &[SLOTS, kinds, queues])?;
    Ok(vec![Figure::rate(bout.rate(0..jobs, jobs, TIME_LIMIT)?)])
}

pub(super) fn one_job_each(turn: &Turn, kinds: usize, queues: usize) -> Result<Vec<Figure>> {
    let tenth = Drain::measure(turn, kinds.div_ceil(10), queues.div_ceil(10))?;
    let all = Drain::measure(turn, kinds, queues)?;
    Ok(vec![
        Figure::new("ms to drain", milliseconds(all.last_start)),
        Figure::new("ms to drain a tenth as many", milliseconds(tenth.last_start)),
        Figure::new("ms to the first job", milliseconds(all.first_start)),
        Figure::new("ms to the first job of a tenth as many", milliseconds(tenth.first_start)),
        Figure::new("jobs left when the time was up", all.left as f64),
        Figure::new("ms for status", milliseconds(all.status)),
        Figure::new("ms for group list", milliseconds(all.group_list)),
    ])
}

pub(super) fn idle(turn: &Turn) -> Result<Vec<Figure>> {
    let (rig, queues) = (turn.rig, turn.count(1000));
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    bout.subject("serve", &[SLOTS, queues, queues])?;
    bout.await_idle_workers(1)?;
    rig.waiter.sleep(rig.options.span(COUNTS_ARRIVE_WITHIN))?;

    let count = "select (xact_commit + xact_rollback)::float8 from pg_stat_database where datname = 'bout'";
    let (at_first, began) = (rig.observer.value::<f64>(count, &[])?, Instant::now());
    rig.waiter.sleep(rig.options.span(Duration::from_secs(30)))?;
    let rate = (rig.observer.value::<f64>(count, &[])? - at_first) / began.elapsed().as_secs_f64();
    // A worker that has died would make no transactions.
    bout.events()?;
    Ok(vec![Figure::new("transactions/s", rate)])
}

/// One job of each kind. The starts are timed from the launch of the worker.
struct Drain {
    status: Duration,
    group_list: Duration,
    first_start: Duration,
    last_start: Duration,
    left: usize,
}

impl Drain {
    fn measure(turn: &Turn, kinds: usize, queues: usize) -> Result<Self> {
        let mut bout = with_jobs(turn, kinds, kinds, queues)?;
        let (status, group_list) = (time_command(&bout, &["status"])?, time_command(&bout, &["group", "list"])?);
        let launched = now();
        bout.subject("serve", &[SLOTS, kinds, queues])?;
        let starts = bout.starts(0..kinds, kinds, LONGEST_DRAIN)?;
        let (first, last) = starts.first().zip(starts.last()).context("no job started")?;
        Ok(Self {
            status,
            group_list,
            first_start: *first - launched,
            last_start: *last - launched,
            left: kinds - starts.len(),
        })
    }
}

fn with_jobs<'a>(turn: &'a Turn, jobs: usize, kinds: usize, queues: usize) -> Result<Bout<'a>> {
    let mut bout = Bout::new(turn)?;
    bout.send("load", [])?;
    bout.set_up("spread", &[jobs, kinds, queues])?;
    bout.settle()?;
    Ok(bout)
}
