//! How many calls one enqueue causes among idle workers.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::{
    bout::{Bout, PATIENCE},
    events::What,
    figure::Figure,
    workload::Turn,
};

const WORKERS: usize = 32;
/// Long enough for all that one job stirs up to have settled before the next.
const BETWEEN_JOBS: Duration = Duration::from_millis(500);
/// A worker claims and reports through one procedure, so the job's own report is among the calls.
const CLAIM_CALL: &str = "call %_exchange(%";

pub(super) fn run(turn: &Turn) -> Result<Vec<Figure>> {
    let jobs = turn.count(20);
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    for _ in 0..WORKERS {
        bout.work(8, 1)?;
    }
    bout.await_idle_workers(WORKERS)?;

    let (at_first, began) = (bout.statements(CLAIM_CALL)?, Instant::now());
    for n in 0..jobs {
        bout.send("trickle", [(format!("t{n}"), 0)])?;
        bout.require(What::Started, 1, PATIENCE)?;
        turn.rig.waiter.sleep(BETWEEN_JOBS)?;
    }
    let (after_jobs, took) = (bout.statements(CLAIM_CALL)?, began.elapsed());
    ensure!(after_jobs > at_first, "no statement was like {CLAIM_CALL:?}");

    turn.rig.waiter.sleep(took)?;
    let when_idle = bout.statements(CLAIM_CALL)? - after_jobs;
    Ok(vec![
        Figure::new("claim calls caused by one enqueue", (after_jobs - at_first - when_idle) / jobs as f64),
        Figure::new("claim calls/s with no jobs", when_idle / took.as_secs_f64()),
    ])
}
