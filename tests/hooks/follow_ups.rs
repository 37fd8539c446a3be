//! The job that follows one that dies.

use std::time::Duration;

use evenkeel::{Context, ErrorKind, Fetched, Job, JobId, JobState, Kind, Outcome, Worker, testing::drain};
use evenkeel_tests::{Act, Event, Work};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::hooks::stage::*;

const MOURN: Kind = Kind::new("mourn").with_queue("aftermath").with_priority(3);
const MORTAL: Kind = PLAIN.with_max_attempts(2).with_on_dead(&MOURN);

/// The dead job's id in each follow-up.
async fn followed(stage: &Stage) -> Vec<JobId> {
    let sql = "select array(
        select (options #>> '{dead_job,id}')::bigint from evenkeel._ready where kind = 'mourn' order by id)";
    stage.value::<Vec<i64>>(sql).await.into_iter().map(JobId::from).collect()
}

#[tokio::test]
async fn the_follow_up_has_the_payload_the_group_and_the_last_error() {
    let stage = Stage::new().await;
    let _worker = stage.worker(MORTAL).handler(stage.handler(MOURN)).start().await.unwrap();
    let first = stage.run(MORTAL).await;
    assert_eq!(first.ctx.dead_job(), None);
    let id = first.returns(Outcome::retry_after(Duration::ZERO, "first"));
    stage.next_run().await.returns(Outcome::fail("it's \"über\" \\ $1"));

    let ctx = stage.next_run().await.ctx;
    assert_eq!((ctx.kind(), ctx.queue(), ctx.group()), ("mourn", "aftermath", Some("acme")));
    assert_eq!(ctx.payload::<Value>().unwrap(), json!({ "n": 7 }));
    assert_eq!(ctx.dead_job().map(|dead| (dead.id(), dead.error())), Some((id, "it's \"über\" \\ $1")));
    assert_eq!(stage.job(ctx.id()).await.priority(), 3);
}

#[tokio::test]
async fn each_death_has_one_follow_up_and_no_other_end_has_any() {
    let stage = Stage::new().await;
    let _worker = stage.start(MORTAL).await;
    stage.job_becomes(stage.run(MORTAL).await.returns(Outcome::success()), JobState::Succeeded).await;
    let cancelled = stage.run(MORTAL).await.ctx.id();
    stage.client.job(cancelled).cancel().await.unwrap();
    stage.job_becomes(cancelled, JobState::Cancelled).await;

    let id = stage.run(MORTAL).await.returns(Outcome::give_up("no"));
    stage.job_becomes(id, JobState::Dead).await;
    assert_eq!(followed(&stage).await, [id]);

    stage.client.job(id).retry().await.unwrap();
    stage.job_becomes(stage.next_run().await.returns(Outcome::give_up("no")), JobState::Dead).await;
    assert_eq!(followed(&stage).await, [id, id]);
}

#[tokio::test]
async fn a_job_that_dies_with_its_process_is_followed_up_by_another_node() {
    let stage = Stage::new().await;
    let mut node = stage.node().spawn();
    let job = Work(None, Act::Await("never".to_owned()));
    let id = stage.client.enqueue(&job).max_attempts(1).await.unwrap();
    stage.journal.wait_for(1, Event::Started).await;
    node.kill().await;
    stage.expire_leases().await;

    let renamed = MORTAL.with_aliases(&["work"]);
    let _rescuer = stage.worker(renamed).handler(stage.handler(MOURN)).start().await.unwrap();
    let ctx = stage.next_run().await.ctx;
    let dead = ctx.dead_job().unwrap();
    assert_eq!((dead.id(), ctx.group()), (id, None));
    assert!(dead.error().contains("stopped renewing its lease"), "{dead:?}");
}

#[tokio::test]
async fn the_follow_up_commits_with_the_death_and_a_repeated_report_adds_none() {
    let stage = Stage::new().await;
    stage.start(MORTAL).await.shutdown().await.unwrap();
    let id = stage.enqueue(MORTAL).await;
    let Fetched::Jobs(jobs) = stage.client.queue("main").fetch(1).await.unwrap() else { panic!("no job") };

    let mut connection = stage.connection().await;
    let transaction = connection.transaction().await.unwrap();
    jobs[0].finish(Outcome::give_up("no")).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    assert_eq!(followed(&stage).await, []);

    jobs[0].finish(Outcome::give_up("no")).await.unwrap();
    assert_eq!(jobs[0].finish(Outcome::give_up("no")).await.unwrap_err().kind(), ErrorKind::StaleClaim);
    assert_eq!(followed(&stage).await, [id]);
}

#[tokio::test]
async fn jobs_that_die_together_while_waiting_are_followed_up_in_order() {
    let stage = Stage::new().await;
    stage.start(MORTAL).await.shutdown().await.unwrap();
    let ids = [stage.enqueue(MORTAL).await, stage.enqueue(MOURN.with_queue("main")).await, stage.enqueue(MORTAL).await];
    stage.execute("select evenkeel._end_waiting('{3, 2, 1}', 'dead', 'too late')").await;
    assert_eq!(followed(&stage).await, [ids[0], ids[2]]);
}

#[tokio::test]
async fn a_follow_up_that_is_invalid_or_leads_back_is_refused_at_start() {
    const NAMELESS: Kind = Kind::new("");
    const HURRIED: Kind = MOURN.with_deadline(Some(Duration::from_secs(1)));

    let stage = Stage::new().await;
    for (worker, words) in [
        (stage.worker(PLAIN.with_on_dead(&NAMELESS)), "the kind name is empty"),
        (stage.worker(PLAIN.with_on_dead(&HURRIED)), "has a deadline"),
        (stage.worker(PLAIN.with_on_dead(&PLAIN)), "back to itself"),
        (stage.worker(MORTAL).handler(stage.handler(MOURN.with_on_dead(&PLAIN))), "back to itself"),
    ] {
        let error = worker.start().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(words), "{error}");
    }
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", max_attempts = 1, on_dead = ExportDied)]
struct Export {
    report: u64,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export_died", max_attempts = 1)]
struct ExportDied(Option<Export>);

/// A worker whose exports die, of which two are enqueued: one with a payload that fits, and one without.
async fn dying_exports(stage: &Stage) -> evenkeel::WorkerBuilder {
    let payloads = r#"array['{"report": 7}', '{"report": "seven"}']::jsonb[]"#;
    stage.execute(&format!("select evenkeel.enqueue('export', unnest({payloads}), 'default', null)")).await;
    Worker::builder(stage.client.clone()).handler(|_: Export| async { Outcome::give_up("no") })
}

#[tokio::test]
async fn a_follow_up_is_told_of_a_job_that_died_of_its_payload() {
    let stage = Stage::new().await;
    let tell = |ExportDied(export): ExportDied, ctx: Context| async move {
        let is_unfit = ctx.dead_job().unwrap().error().contains("does not fit");
        anyhow::Ok(json!([export.map(|export| export.report), is_unfit, ctx.payload::<Value>()?]))
    };
    let drained = drain(dying_exports(&stage).await.handler(tell)).await;
    let told: Vec<Value> = drained.jobs().iter().filter_map(|job| job.output().unwrap()).collect();
    assert_eq!(told, [json!([7, false, { "report": 7 }]), json!([null, true, { "report": "seven" }])]);

    // Only a follow-up is read so leniently.
    stage.execute(r#"select evenkeel.enqueue('export_died', '{"report": "seven"}', 'default', null)"#).await;
    assert_eq!(drain(Worker::builder(stage.client.clone()).handler(|_: ExportDied| async {})).await.dead(), 1);
}

#[tokio::test]
async fn a_follow_up_that_needs_no_payload_is_told_of_every_death() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export_died")]
    struct Alert;

    let stage = Stage::new().await;
    let drained = drain(dying_exports(&stage).await.handler(|_: Alert| async {})).await;
    assert_eq!((drained.dead(), drained.succeeded()), (2, 2));
}

#[tokio::test]
async fn a_follow_up_that_cannot_do_without_the_payload_names_the_death_and_the_remedy() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export_died", max_attempts = 1)]
    struct Strict(Export);

    let stage = Stage::new().await;
    let drained = drain(dying_exports(&stage).await.handler(|_: Strict| async {})).await;
    assert_eq!((drained.dead(), drained.succeeded()), (3, 1));
    let error = errors(drained.jobs().last().unwrap())[0];
    assert!(error.starts_with("job 2 died, and the payload does not fit") && error.contains("`Option`"), "{error}");
}

#[tokio::test]
async fn a_follow_up_gets_the_sequence_and_the_unique_key_of_its_type() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export_died", unique_key = "all", unique_for = "1h")]
    struct Keyed {
        #[job(sequence)]
        report: Option<u64>,
    }

    let stage = Stage::new().await;
    let drained = drain(dying_exports(&stage).await.handler(|_: Keyed| async {})).await;
    let told = drained.jobs().iter().find(|job| job.state() == JobState::Succeeded).unwrap();
    assert_eq!(told.sequence(), Some("7"));
    assert_eq!(stage.client.enqueue(&Keyed { report: None }).await.unwrap(), told.id());
}
