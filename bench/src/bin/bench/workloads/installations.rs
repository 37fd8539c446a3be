//! One default worker for many databases or schemas.

use std::time::{Duration, Instant};

use anyhow::Result;
use evenkeel_bench::QUEUE;
use evenkeel_testing::faults::Link;

use super::shared::{TIME_LIMIT, dealt, tenant_jobs};
use crate::{
    bout::{Bout, PATIENCE, create_database},
    database::Database,
    events::What,
    figure::Figure,
    machine::peak_rss,
    workload::Turn,
};

pub(super) fn schemas(turn: &Turn, installations: usize) -> Result<Vec<Figure>> {
    let bout = Bout::new(turn)?;
    let others: Vec<_> = (1..installations).map(|number| format!("other{number}")).collect();
    for schema in &others {
        bout.database.run(&evenkeel::migration_sql(schema)?)?;
    }
    work_in_one(turn, bout, "MORE_SCHEMAS", &others)
}

pub(super) fn databases(turn: &Turn, installations: usize) -> Result<Vec<Figure>> {
    let bout = Bout::new(turn)?;
    let others = (1..installations).map(|number| create_database(turn, &format!("bout{number}")));
    let others: Vec<_> = others.collect::<Result<_>>()?;
    for url in &others {
        Database::connect(&turn.rig.waiter, url)?.run(&evenkeel::migration_sql("evenkeel")?)?;
    }
    work_in_one(turn, bout, "MORE_URLS", &others)
}

/// The jobs are paused until the worker has started everywhere, and has been watched while idle.
fn work_in_one(turn: &Turn, mut bout: Bout, variable: &str, others: &[String]) -> Result<Vec<Figure>> {
    let pause = |paused| format!(r#"select evenkeel.change_limits('{{"paused": {paused}}}', '{QUEUE}')"#);
    let jobs = bout.load(tenant_jobs(turn))?;
    bout.database.run(&pause(true))?;
    let worker = bout.work_also(variable, others)?;
    turn.rig.waiter.sleep(turn.rig.options.span(Duration::from_secs(15)))?;

    let (at_first, began) = (bout.statements("%")?, Instant::now());
    turn.rig.waiter.sleep(turn.rig.options.span(Duration::from_secs(10)))?;
    let statements = (bout.statements("%")? - at_first) / began.elapsed().as_secs_f64();
    let connections = "select count(*)::float8 from pg_stat_activity
        where datname like 'bout%' and backend_type = 'client backend' and pid <> pg_backend_pid()";
    let connections = bout.database.value(connections, &[])?;

    bout.database.run(&pause(false))?;
    Ok(vec![
        Figure::rate(bout.rate(jobs.clone(), jobs.len(), TIME_LIMIT)?),
        Figure::new("idle connections", connections),
        Figure::new("idle statements/s", statements),
        Figure::new("MB of peak RSS", peak_rss(worker)? / 1e6),
    ])
}

/// Three databases have work, and the third falls silent.
pub(super) fn silent(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let urls = [bout.url.clone(), create_database(turn, "bout1")?, create_database(turn, "bout2")?];
    let mut of_third = 0..0;
    for url in &urls {
        bout.url.clone_from(url);
        of_third = bout.load(dealt(turn.count(100_000), 1000))?;
    }
    let link = Link::to(&urls[2]);
    bout.url.clone_from(&urls[0]);
    bout.work_also("MORE_URLS", &[urls[1].clone(), link.url().to_owned()])?;
    bout.require(What::Started, turn.count(5000), PATIENCE)?;

    let mut rate_of_others = || {
        let began = Instant::now();
        let events = bout.watch(What::Started, usize::MAX, turn.rig.options.span(Duration::from_secs(4)))?;
        anyhow::Ok(
            events.iter().filter(|event| event.job < of_third.start).count() as f64 / began.elapsed().as_secs_f64(),
        )
    };
    let before = rate_of_others()?;
    link.silence();
    Ok(vec![
        Figure::new("jobs/s of the other two, before", before),
        Figure::new("the same, in the silence", rate_of_others()?),
    ])
}

/// Each of many databases has work.
pub(super) fn all_busy(turn: &Turn, installations: usize) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    let (mut urls, mut jobs) = (vec![bout.url.clone()], 0);
    for number in 1..installations {
        urls.push(create_database(turn, &format!("bout{number}"))?);
    }
    for url in urls.iter().rev() {
        bout.url.clone_from(url);
        jobs = bout.send("load", dealt(turn.count(100_000 / installations), 1000))?.0.end;
    }
    bout.settle()?;
    bout.work_also("MORE_URLS", &urls[1..])?;
    Ok(vec![Figure::rate(bout.rate(0..jobs, jobs, TIME_LIMIT)?)])
}
