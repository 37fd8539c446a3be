//! A failover to a standby that lacks the latest commits.

use std::collections::HashSet;

use evenkeel::{Client, Context, Job, JobState, Queue, Shared, StopReason, Worker};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Event, Fixture, Journal, QUEUE, Work, eventually, scene::take, work};
use serde::{Deserialize, Serialize};

use crate::faults::kit::*;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "once", queue = "main", at_most_once)]
struct Once(Act);

/// A primary, and a standby that is stopped once it has all that was committed until then.
struct Pair {
    primary: Postgres,
    standby: Postgres,
    /// On both.
    url: String,
}

impl Pair {
    async fn start() -> (Self, Fixture) {
        let primary = Postgres::start();
        let fixture = Fixture::on(primary.url(), "evenkeel").await;
        let standby = Postgres::builder().start_standby_of(&primary);
        let (first, second) = (primary.port(), standby.port());
        let url = format!(
            "postgres://postgres@127.0.0.1:{first},127.0.0.1:{second}/postgres?target_session_attrs=read-write"
        );
        (Self { primary, standby, url }, fixture)
    }

    async fn begin_to_lag(&self, fixture: &Fixture) {
        let written: String = fixture.value("select pg_current_wal_lsn()::text").await;
        let has_it = format!("select exists (select from pg_stat_replication where replay_lsn >= '{written}')");
        eventually("the standby has caught up", async || fixture.value(&has_it).await).await;
        self.standby.stop();
    }

    async fn fail_over(&self, fixture: &Fixture) -> Fixture {
        self.primary.crash();
        self.standby.restart();
        let mut promoted = Fixture::on(self.standby.url(), "evenkeel").await;
        assert!(promoted.value::<bool>("select pg_promote()").await);
        promoted.journal = fixture.journal.clone();
        promoted
    }

    fn worker(&self, fixture: &Fixture) -> evenkeel::WorkerBuilder {
        let once = |Once(act): Once, ctx: Context, journal: Shared<Journal>| work(Work(None, act), ctx, journal);
        let worker = Worker::builder(Client::builder().url(&self.url).build().unwrap()).slots(40);
        worker.queue(Queue::new(QUEUE).group_concurrency(1)).handler(work).handler(once).share(fixture.journal.clone())
    }
}

#[tokio::test]
async fn jobs_whose_results_were_lost_are_given_back_by_their_live_worker() {
    let (pair, old) = Pair::start().await;
    let _worker = pair.worker(&old).start().await.unwrap();
    let lost =
        old.client.enqueue_many((0..30).map(|tenant| Work::of(tenant.to_string(), until("done")))).await.unwrap();
    let once = old.client.enqueue(&Once(until("done"))).await.unwrap();
    let long = start(&old, "long", until("much later")).await;
    old.journal.wait_for(32, Event::Started).await;
    let lease: i64 = old.value("select id from evenkeel._worker").await;
    pair.begin_to_lag(&old).await;
    old.journal.open("done");
    old.count_becomes(31, JobState::Succeeded).await;
    // A report that has had no reply would be sent again, and so not be lost.
    let is_answered = "select bool_and(wait_event is not distinct from 'ClientRead') from pg_stat_activity
        where query like '%_exchange(%' and pid <> pg_backend_pid()";
    eventually("every report is answered", async || old.value::<Option<bool>>(is_answered).await != Some(false)).await;

    let new = pair.fail_over(&old).await;
    for id in lost {
        succeeds_at_first_attempt(&new, id).await;
    }
    let job = new.job_becomes(once, JobState::Dead).await;
    assert!(job.failures()[0].error().contains("lost the result"), "{job:?}");
    assert_eq!(records(&new, once, Event::Started).len(), 1);
    assert_eq!(new.value::<i64>("select id from evenkeel._worker").await, lease);
    new.journal.open("much later");
    succeeds_in_one_run(&new, long).await;
}

#[tokio::test]
async fn a_handler_whose_claim_was_lost_is_stopped() {
    let (pair, old) = Pair::start().await;
    let reasons = Reasons::default();
    let _worker = pair.worker(&old).handler(watchful).share(reasons.clone()).start().await.unwrap();
    pair.begin_to_lag(&old).await;
    old.client.enqueue(&Watchful {}).await.unwrap();
    reasons.starts_become(1).await;

    let _new = pair.fail_over(&old).await;
    assert_eq!(reasons.first().await, StopReason::LeaseLost);
}

#[tokio::test]
async fn an_id_that_is_given_out_again_comes_with_another_key_and_a_higher_claim() {
    let (pair, old) = Pair::start().await;
    pair.begin_to_lag(&old).await;
    let fetch_new_job = async |fixture: &Fixture| {
        enqueue(fixture, "acme", Act::Nothing).await;
        take(&fixture.client.queue(QUEUE), 1).await.remove(0)
    };
    let earlier = fetch_new_job(&old).await;
    let new = pair.fail_over(&old).await;
    let later = fetch_new_job(&new).await;

    assert_eq!(earlier.id(), later.id());
    assert!(earlier.claim_token() < later.claim_token());
    assert_eq!(HashSet::from([earlier.idempotency_key(), later.idempotency_key()]).len(), 2);
    let old_report = format!("select evenkeel.complete({}, {})", earlier.id(), earlier.claim_token());
    assert!(!new.value::<bool>(&old_report).await);
}

/// As behind a pooler, which can hide a failover from a worker whose polls are far apart.
#[tokio::test]
async fn a_worker_that_has_jobs_compares_them_though_it_sees_no_other_server() {
    let fixture = Fixture::new().await;
    let _worker = roomy(&fixture).builder().start().await.unwrap();
    let id = start(&fixture, "acme", until("done").once()).await;
    fixture.execute("update evenkeel._running set claim = claim + 1").await;
    recorded(&fixture, id, 1, Event::Dropped).await;
    succeeds_at_first_attempt(&fixture, id).await;
}
