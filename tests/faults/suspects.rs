//! A job that takes its process with it costs no other job an attempt.

use evenkeel::{JobId, JobState, NewJob, observe::Reason};
use evenkeel_tests::{
    Act, Elsewhere, Event, Fixture, Node, NodeSpec, Work, eventually,
    scene::{add, held, ids, queue, release, take},
};

use crate::faults::kit::*;

const LAPSE: &str = "update evenkeel._running set expires_at = now() - interval '1 s'";
const HASTEN: &str = "update evenkeel._scheduled set run_at = now()";

async fn make_suspects(fixture: &Fixture) {
    fixture.execute("update evenkeel._ready set rescues = 2").await;
}

#[tokio::test]
async fn a_job_that_always_aborts_its_process_dies_alone_among_ten_with_as_few_attempts() {
    let fixture = Fixture::new().await;
    // They outlast the poison whenever they start beside it.
    let innocents = (0..10).map(|group| NewJob::new(&Work::of(group.to_string(), Act::Sleep(100))).max_attempts(3));
    let innocents = fixture.client.enqueue_many(innocents).await.unwrap();
    let poison = fixture.client.enqueue(&Work::of("poison", Act::Abort)).max_attempts(3).await.unwrap();

    let restart_for_ever = async {
        loop {
            let mut command = NodeSpec { slots: 16, ..steady(&fixture) }.command();
            // A core dump goes with the journal.
            command.current_dir(&fixture.journal.0);
            assert!(!Node::spawn(command).exited().await.success());
            fixture.execute("update evenkeel._worker set expires_at = now()").await;
        }
    };
    let finished = "select count(*) = 11 from evenkeel.jobs where finished_at is not null";
    let settled = eventually("all have finished", async || {
        let hasten =
            "update evenkeel._scheduled set run_at = now() + random() * interval '1 s' where run_at > now() + '1 s'";
        fixture.execute(hasten).await;
        fixture.value(finished).await
    });
    tokio::select! {
        () = settled => {}
        never = restart_for_ever => never,
    }

    for id in innocents {
        let job = fixture.job(id).await;
        assert_eq!((job.state(), job.attempt()), (JobState::Succeeded, 1), "{job:?}");
    }
    let job = fixture.job(poison).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Dead, 3));
    let is_free: Vec<_> = job.failures().iter().map(|it| it.error().contains("no attempt was used")).collect();
    assert_eq!(is_free, [true, true, false, false, false]);
}

#[tokio::test]
async fn a_worker_runs_one_suspect_at_a_time_across_its_queues_and_other_jobs_pass_those_that_wait() {
    let fixture = Fixture::new().await;
    let mut suspects = fixture.client.enqueue_many([Work::of("acme", held()), Work::of("acme", held())]).await.unwrap();
    suspects.push(fixture.client.enqueue(&Elsewhere(None, held())).await.unwrap());
    make_suspects(&fixture).await;
    let plain = add(&fixture, "acme", 1).await[0];
    let spec = NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], slots: 256, ..fixture.node() };
    let _worker = spec.builder().start().await.unwrap();
    fixture.job_becomes(plain, JobState::Succeeded).await;

    let started = || -> Vec<JobId> {
        fixture.journal.all(Event::Started).iter().map(|start| start.id).filter(|id| suspects.contains(id)).collect()
    };
    eventually("a suspect starts", async || !started().is_empty()).await;
    for &waiting in suspects.iter().filter(|&&id| id != started()[0]) {
        eventually("the wait is explained", async || {
            let why = fixture.client.job(waiting).explain().await.unwrap().unwrap();
            why.reasons().iter().any(|reason| matches!(reason, Reason::Suspect { rescues: 2, .. }))
        })
        .await;
    }
    for turn in 0..3 {
        eventually("the next suspect starts", async || started().len() > turn).await;
        release(&fixture, started()[turn]).await;
    }
    fixture.count_becomes(4, JobState::Succeeded).await;
    assert_eq!(fixture.journal.peak_of(|record| suspects.contains(&record.id)), 1);
}

#[tokio::test]
async fn a_claim_takes_no_suspect_while_another_of_its_worker_is_taking_one() {
    let fixture = Fixture::new().await;
    let _worker = fixture.node().builder().start().await.unwrap();
    let mut connection = fixture.connection().await;
    let other_claim = connection.transaction().await.unwrap();
    let ask = "select evenkeel._may_start_suspect(jsonb_populate_record(null::evenkeel._claimer,
        jsonb_build_object('worker_id', w.id))) from evenkeel._worker w";
    assert!(other_claim.query_one(&fixture.sql(ask), &[]).await.unwrap().get::<_, bool>(0));
    assert!(!fixture.value::<bool>(ask).await);
}

#[tokio::test]
async fn a_consumer_that_keeps_dying_uses_the_attempts_of_one_fetched_job_at_a_time() {
    let fixture = Fixture::new().await;
    let jobs = fixture.client.enqueue_many(vec![NewJob::new(&Work(None, Act::Nothing)).max_attempts(2); 3]).await;
    let jobs = jobs.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), jobs);
    fixture.execute(LAPSE).await;
    let again = take(&queue(&fixture), 9).await;
    assert_eq!(again.iter().map(|job| job.attempt()).collect::<Vec<_>>(), [1, 1, 1]);
    fixture.execute(LAPSE).await;
    assert!(take(&queue(&fixture), 9).await.is_empty());

    fixture.execute(HASTEN).await;
    let alone = take(&queue(&fixture), 9).await;
    assert_eq!((alone.len(), alone[0].attempt()), (1, 1));
    fixture.execute(LAPSE).await;
    take(&queue(&fixture), 9).await;
    assert_eq!(fixture.job(alone[0].id()).await.attempt(), 1);
    assert_eq!(fixture.job(alone[0].id()).await.state(), JobState::Scheduled);
}

#[tokio::test]
async fn a_job_with_one_attempt_never_starts_again_after_a_crash() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", until("never"))).max_attempts(1).await.unwrap();
    let mut node = steady(&fixture).spawn();
    recorded(&fixture, id, 1, Event::Started).await;
    node.kill().await;
    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    let _rescuer = steady(&fixture).spawn();
    assert_eq!(fixture.job_becomes(id, JobState::Dead).await.attempt(), 1);
    assert_eq!(records(&fixture, id, Event::Started).len(), 1);
}
