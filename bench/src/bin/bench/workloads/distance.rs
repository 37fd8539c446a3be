//! How long a claim holds the queue's lock, near the server and far from it.

use std::time::Duration;

use anyhow::{Result, ensure};
use evenkeel_bench::{QUEUE, now};
use evenkeel_testing::faults::Link;

use super::shared::dealt;
use crate::{
    bout::{Bout, PATIENCE},
    events::What,
    figure::Figure,
    stats::milliseconds,
    workload::Turn,
};

struct Held {
    ms_a_claim: f64,
    claims_a_second: f64,
}

pub(super) fn run(turn: &Turn) -> Result<Vec<Figure>> {
    let (near, far) = (measure(turn, Duration::ZERO, 0)?, measure(turn, Duration::from_millis(2), 0)?);
    // A server that rests between claims runs each one slower, whatever it rests for.
    let resting = measure(turn, Duration::ZERO, 2)?;
    Ok(vec![
        Figure::new("ms of lock a claim, near", near.ms_a_claim),
        Figure::new("ms of lock a claim, near, with 2 ms in each handler", resting.ms_a_claim),
        Figure::new("ms of lock a claim, with 2 ms added", far.ms_a_claim),
        Figure::new("claims/s, near", near.claims_a_second),
        Figure::new("claims/s, near, with 2 ms in each handler", resting.claims_a_second),
        Figure::new("claims/s, with 2 ms added", far.claims_a_second),
    ])
}

fn measure(turn: &Turn, delay: Duration, handler_ms: u64) -> Result<Held> {
    let span = turn.rig.options.span(Duration::from_secs(10));
    let mut bout = Bout::new(turn)?;
    let jobs = bout.load(dealt(10_000 * span.as_secs() as usize, 1000).map(|(group, _)| (group, handler_ms)))?;
    // Also without a delay the worker goes through the link, so that nothing else differs.
    let link = Link::to(&bout.url);
    link.set_delay(delay);
    bout.url = link.url().to_owned();
    // With one slot each claim takes one job, at any distance, and the starts count the claims.
    bout.work(1, 1)?;
    let warm_up = bout.require(What::Started, 100, PATIENCE)?;

    let class: i32 = bout.database.value("select evenkeel.lock_class()", &[])?;
    let queue: i32 = bout.database.value("select id from evenkeel._queue where name = $1", &[&QUEUE])?;
    let observer = &turn.rig.observer;
    observer.run(include_str!("lock_share.sql"))?;
    let began = now();
    let share: f64 = observer.value("select pg_temp.lock_share($1, $2, $3)", &[&class, &queue, &span.as_secs_f64()])?;
    let window = began..now();

    let starts: Vec<_> = bout.events()?.into_iter().filter(|event| event.what == What::Started).collect();
    ensure!(warm_up.len() + starts.len() < jobs.len(), "the jobs ran out during the measurement");
    let claims = starts.iter().filter(|start| window.contains(&start.at)).count() as f64;
    ensure!(claims > 0.0 && share > 0.0, "no claim was seen to hold the lock");
    let took = window.end - window.start;
    Ok(Held { ms_a_claim: share * milliseconds(took) / claims, claims_a_second: claims / took.as_secs_f64() })
}
