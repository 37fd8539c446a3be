//! What steps, children and waiting cost.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::size::tenants_on;
use crate::{
    bout::{Bout, PATIENCE},
    events::{Backlog, What},
    figure::Figure,
    machine::peak_rss,
    stats::median,
    workload::Turn,
};

/// Running a million handlers up to their sleep would take minutes, so this stores what they would.
const SUSPEND: &str = r#"
    select evenkeel._insert(array_agg('bench'::text), array_agg('work'::text), array_agg('t' || n % 1000), array_agg('null'::text),
        null, array_agg(evenkeel._never()), null, array_agg('{"waits": ["nap"]}'::jsonb), false)
    from generate_series(1, JOBS) n group by n / 10000;
    insert into evenkeel._step (job_id, name, kind, began_at, until) select id, 'nap', 'sleep', now(), now() + '1 day' from evenkeel._scheduled;
    select evenkeel._begin_suspensions(array_agg(id)) from evenkeel._scheduled group by id / 10000"#;

pub(super) fn beside_suspended(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    let without = idle_statements(turn, &mut bout)?;
    bout.database.run(&SUSPEND.replace("JOBS", &turn.count(1_000_000).to_string()))?;
    bout.settle()?;
    let with = idle_statements(turn, &mut bout)?;
    let mut figures = tenants_on(turn, bout)?;
    figures.extend([Figure::new("statements/s when idle", with), Figure::new("the same without them", without)]);
    Ok(figures)
}

fn idle_statements(turn: &Turn, bout: &mut Bout) -> Result<f64> {
    bout.work(256, 1)?;
    bout.await_idle_workers(1)?;
    let (at_first, began) = (bout.statements("%")?, Instant::now());
    turn.rig.waiter.sleep(turn.rig.options.span(Duration::from_secs(10)))?;
    let rate = (bout.statements("%")? - at_first) / began.elapsed().as_secs_f64();
    bout.stop()?;
    Ok(rate)
}

/// One job with this many `children` or `steps`, and one with a tenth.
pub(super) fn large(turn: &Turn, parts: &str, count: usize) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    let count = turn.count(count);
    for (count, time, memory) in
        [(count, "ms", "MB of peak RSS"), (count / 10, "ms for a tenth as many", "MB for a tenth as many")]
    {
        let (waits, rss) = measure(turn, parts, count, 1)?;
        figures.extend([Figure::new(time, waits), Figure::new(memory, rss / 1e6)]);
    }
    Ok(figures)
}

pub(super) fn waking(turn: &Turn) -> Result<Vec<Figure>> {
    let jobs = turn.count(100);
    Ok(vec![
        Figure::new("ms from a signal", measure(turn, "signals", jobs, jobs)?.0),
        Figure::new("ms from the last child's end", measure(turn, "last-children", jobs, jobs)?.0),
    ])
}

/// The median milliseconds from Q to S, and the process's peak RSS.
fn measure(turn: &Turn, verb: &str, count: usize, starts: usize) -> Result<(f64, f64)> {
    let mut bout = Bout::new(turn)?;
    bout.load([])?;
    let process = bout.subject(verb, &[count])?;
    let events = bout.require(What::Started, starts, 4 * PATIENCE)?;
    Ok((median(&Backlog::default().waits(&events)).context("no job was logged as queued")?, peak_rss(process)?))
}
