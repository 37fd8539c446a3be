//! Snoozing a group.

use std::{sync::Arc, time::Duration};

use evenkeel::{Fetched, FetchedJob, JobId, JobState, Outcome, Shared, Worker};
use evenkeel_tests::{Act, Event, Fixture, Work, eventually};
use evenkeel_tests::{
    HOUR, MINUTE,
    scene::{add, all_succeed, groups, ids, let_a_claim_pass, queue, take, unpolled},
};
use tokio::sync::Notify;

use crate::controls::common::{assert_untouched, claim, let_time_pass, spawn};

/// Who runs a job that will snooze its group.
enum Runner {
    Handler { gate: Arc<Notify>, _worker: Worker },
    Fetcher(FetchedJob),
}

impl Runner {
    async fn start(fixture: &Fixture, fetches: bool) -> (Self, JobId) {
        let id = add(fixture, "acme", 1).await[0];
        if fetches {
            return (Self::Fetcher(take(&queue(fixture), 1).await.remove(0)), id);
        }
        let gate = Arc::new(Notify::new());
        let snooze = |_: Work, Shared(gate): Shared<Arc<Notify>>| async move {
            gate.notified().await;
            Outcome::snooze_group(HOUR)
        };
        let worker = Worker::builder(fixture.client.clone()).slots(1).handler(snooze).share(Arc::clone(&gate));
        let runner = Self::Handler { gate, _worker: worker.start().await.unwrap() };
        fixture.job_becomes(id, JobState::Running).await;
        (runner, id)
    }

    async fn snooze(&self) {
        match self {
            Self::Handler { gate, .. } => gate.notify_one(),
            Self::Fetcher(job) => job.finish(Outcome::snooze_group(HOUR)).await.unwrap(),
        }
    }
}

#[tokio::test]
async fn a_handler_snoozes_its_group_on_every_process_and_keeps_its_place_and_attempt() {
    const SNOOZE: u64 = 700;
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    let _nodes = spawn(&fixture, 3, unpolled(&fixture)).await;
    let acts = [Act::SnoozeGroup(SNOOZE).once(), Act::Nothing, Act::Nothing];
    let ids = fixture.client.enqueue_many(acts.map(|act| Work::of("acme", act))).await.unwrap();
    all_succeed(&fixture, &ids).await;

    let mut starts = fixture.journal.all(Event::Started);
    starts.retain(|record| ids.contains(&record.id));
    let order: Vec<_> = starts.iter().map(|record| (record.id, record.attempt)).collect();
    assert_eq!(order, [ids[0], ids[0], ids[1], ids[2]].map(|id| (id, 1)));
    assert!(starts[1].at - starts[0].at >= Duration::from_millis(SNOOZE));
}

#[tokio::test]
async fn a_snoozed_group_leaves_others_alone_and_starts_at_once_when_resumed() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    queue(&fixture).group("acme").snooze(Duration::MAX).await.unwrap();
    let ids = add(&fixture, "acme", 3).await;
    all_succeed(&fixture, &add(&fixture, "birch", 3).await).await;
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &ids).await;

    queue(&fixture).group("acme").resume().await.unwrap();
    all_succeed(&fixture, &ids).await;
}

#[tokio::test]
async fn the_longest_snooze_counts_and_outlasts_a_change_of_limits() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 3).await;
    let fetched = take(&queue(&fixture), 2).await;
    fetched[0].finish(Outcome::snooze_group(HOUR)).await.unwrap();
    fetched[1].finish(Outcome::snooze_group(MINUTE)).await.unwrap();
    queue(&fixture).group("acme").snooze(2 * MINUTE).await.unwrap();
    queue(&fixture).group("acme").set_concurrency(9).await.unwrap();

    let_time_pass(&fixture, 30 * MINUTE).await;
    let (jobs, due) = claim(&fixture, 9).await;
    assert_eq!(jobs, 0);
    assert!((25 * MINUTE..=30 * MINUTE).contains(&due.unwrap()), "due in {due:?}");
    let_time_pass(&fixture, 30 * MINUTE).await;
    assert_eq!(claim(&fixture, 9).await, (3, None));
}

#[tokio::test]
async fn a_job_without_a_group_that_snoozes_its_group_waits_alone() {
    let fixture = Fixture::new().await;
    let added = fixture.client.enqueue_many(vec![Work(None, Act::Nothing); 2]).await.unwrap();
    take(&queue(&fixture), 1).await[0].finish(Outcome::snooze_group(HOUR)).await.unwrap();
    assert_eq!(groups(&take(&queue(&fixture), 9).await), "-");
    assert_eq!(fixture.job(added[0]).await.state(), JobState::Scheduled);
}

#[tokio::test]
async fn a_claim_under_way_does_not_restart_the_job_that_snoozes_its_group() {
    for fetches in [false, true] {
        let fixture = Fixture::new().await;
        fixture.execute("alter function evenkeel._await_queue set lock_timeout = 0").await;
        let (runner, id) = Runner::start(&fixture, fetches).await;

        // A claim draws its token after it has looked for snoozes, and before it looks for jobs.
        let mut connection = fixture.connection().await;
        let obstacle = connection.transaction().await.unwrap();
        obstacle.batch_execute(&fixture.sql("alter sequence evenkeel._claim_token cache 1")).await.unwrap();
        // It names the kind, or it would serve only those that were ready as it began.
        let fetch = queue(&fixture).fetch(1).kind::<Work>();
        let (fetched, ()) = futures::join!(fetch.into_future(), async {
            let waits = "select exists (
                select from pg_locks where relation = 'evenkeel._claim_token'::regclass and not granted)";
            eventually("the claim waits", async || fixture.value(waits).await).await;
            futures::join!(runner.snooze(), async {
                fixture.queue_lock_is_awaited().await;
                obstacle.rollback().await.unwrap();
            });
        });
        assert!(matches!(fetched, Ok(Fetched::Empty)), "{fetched:?}");
        fixture.job_becomes(id, JobState::Ready).await;
    }
}

#[tokio::test]
async fn a_snooze_whose_report_waits_for_an_open_cancel_holds_up_no_other_group() {
    for fetches in [false, true] {
        let fixture = Fixture::new().await;
        let (runner, id) = Runner::start(&fixture, fetches).await;

        let mut connection = fixture.connection().await;
        let cancelling = connection.transaction().await.unwrap();
        let _ = fixture.client.job(id).cancel().on(&cancelling).await.unwrap();
        let holder: i32 = cancelling.query_typed_one("select pg_backend_pid()", &[]).await.unwrap().get(0);
        let holds_queue = format!(
            "select array(
                select exists (select from pg_locks l where l.pid = w.pid and l.classid = evenkeel.lock_class()::oid)
                from pg_locks w where not w.granted and {holder} = any(pg_blocking_pids(w.pid)))"
        );
        futures::join!(runner.snooze(), async {
            let mut waiters = Vec::<bool>::new();
            eventually("the report waits", async || {
                waiters = fixture.value(&holds_queue).await;
                !waiters.is_empty()
            })
            .await;
            assert_eq!(waiters, [false]);
            let other = add(&fixture, "globex", 1).await;
            if fetches {
                assert_eq!(ids(&take(&queue(&fixture), 2).await), other);
            } else {
                // The worker's only slot is free, although the report is not recorded.
                fixture.job_becomes(other[0], JobState::Running).await;
            }
            cancelling.commit().await.unwrap();
        });
        fixture.job_becomes(id, JobState::Cancelled).await;
    }
}
