//! A job that was stored without the keys of its type gets them before it starts.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use evenkeel::{
    Context, Fetched, Job, JobId,
    JobState::{Cancelled, Dead, Ready, Running, Scheduled, Succeeded},
    Kind, NewJob, Next, Outcome, Rate,
};
use evenkeel_tests::{
    Act, Event, Fixture, HOUR, NodeSpec, QUEUE, Step, Work, eventually,
    scene::{untyped, worker},
};
use serde::{Deserialize, Deserializer, Serialize};

use crate::jobs::common::{Keyed, assert_says, enqueue_from_sql, errors, fetch};

async fn add(fixture: &Fixture, jobs: impl IntoIterator<Item = NewJob, IntoIter: Send> + Send) -> Vec<JobId> {
    fixture.client.enqueue_many(jobs).await.unwrap()
}

fn step(act: Act) -> NewJob {
    untyped(&Step(Some("acme".into()), "ledger".into(), act))
}

fn stepper(fixture: &Fixture) -> NodeSpec {
    NodeSpec { kinds: vec!["step".to_owned()], ..fixture.node() }
}

fn started(fixture: &Fixture) -> Vec<JobId> {
    fixture.journal.all(Event::Started).iter().map(|record| record.id).collect()
}

async fn comes_to_wait_in(fixture: &Fixture, id: JobId, group: &str) {
    eventually("the job is put back", async || fixture.job(id).await.group() == Some(group)).await;
}

#[tokio::test]
async fn jobs_without_a_group_keep_to_the_limit_of_the_one_in_their_payload() {
    let fixture = Fixture::new().await;
    add(&fixture, vec![untyped(&Work::of("acme", Act::Await("go".into()))); 12]).await;
    let node = NodeSpec { slots: 16, limit: Some(2), poll_interval: Some(HOUR), ..fixture.node() };
    let _worker = node.builder().start().await.unwrap();
    fixture.journal.wait_for(2, Event::Started).await;
    fixture.journal.open("go");
    fixture.count_becomes(12, Succeeded).await;

    assert_eq!((fixture.journal.peak_of(|_| true), fixture.journal.peak("acme")), (2, 2));
    assert!(fixture.journal.records().iter().all(|record| record.attempt == 1));
}

#[tokio::test]
async fn being_put_back_is_no_start_even_for_a_job_that_runs_at_most_once() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "charge", at_most_once)]
    struct Charge(#[job(group)] String);

    let fixture = Fixture::new().await;
    let acme = fixture.client.queue("default").group("acme");
    acme.pause().await.unwrap();
    let arguments = r#"'charge', '"acme"', 'default', null, priority => 7, deadline => now() + '1 day'"#;
    let id = enqueue_from_sql(&fixture, arguments).await;
    let kept = "select concat_ws(' ', created_at, run_at, priority, attempt, rescues, options) from evenkeel._ready";
    let before: String = fixture.value(kept).await;

    let starts = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&starts);
    let count = move |_: Context, next: Next| {
        counted.fetch_add(1, Relaxed);
        next.run()
    };
    let _worker = worker(&fixture).middleware(count).handler(|_: Charge| async {}).start().await.unwrap();
    comes_to_wait_in(&fixture, id, "acme").await;
    assert_eq!((fixture.value::<String>(kept).await, starts.load(Relaxed)), (before, 0));

    acme.resume().await.unwrap();
    let job = fixture.job_becomes(id, Succeeded).await;
    assert_eq!((job.attempt(), errors(&job), starts.load(Relaxed)), (1, vec![], 1));
}

#[tokio::test]
async fn what_the_producer_gave_or_took_away_stays_and_a_type_without_a_key_just_runs() {
    let fixture = Fixture::new().await;
    let typed = NewJob::new(&Step(Some("acme".into()), "ledger".into(), Act::Nothing));
    let cases = [
        (step(Act::Nothing).group("theirs"), Some("theirs"), Some("ledger")),
        (step(Act::Nothing).sequence("theirs"), Some("acme"), Some("theirs")),
        (untyped(&Step(None, "ledger".into(), Act::Nothing)), None, Some("ledger")),
        (typed.clone().group(None::<&str>), None, Some("ledger")),
        (typed.sequence(None::<&str>), Some("acme"), None),
    ];
    let _worker = stepper(&fixture).builder().start().await.unwrap();
    for (job, group, sequence) in cases {
        let job = fixture.job_becomes(add(&fixture, [job]).await[0], Succeeded).await;
        assert_eq!((job.group(), job.sequence(), job.attempt()), (group, sequence, 1));
    }
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._sequence").await, 0);
}

#[tokio::test]
async fn a_sequence_holds_among_jobs_that_several_workers_claimed_together() {
    let fixture = Fixture::new().await;
    let _workers =
        [stepper(&fixture).builder().start().await.unwrap(), stepper(&fixture).builder().start().await.unwrap()];
    add(&fixture, vec![step(Act::Sleep(2)); 12]).await;
    fixture.count_becomes(12, Succeeded).await;
    assert_eq!((fixture.journal.peak_of(|_| true), started(&fixture).len()), (1, 12));
}

#[tokio::test]
async fn a_job_leaves_its_place_to_an_earlier_one_that_another_claimer_has_yet_to_put_back() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, vec![step(Act::Nothing); 3]).await;
    let Fetched::Jobs(slow) = fixture.client.queue(QUEUE).fetch(1).await.unwrap() else { panic!("no job") };
    // However long this test takes, that claim is recent.
    fixture.execute("update evenkeel._running set started_at = now() + '1 hour'").await;

    let _worker = stepper(&fixture).builder().start().await.unwrap();
    fixture.count_becomes(2, Scheduled).await;
    slow[0].finish(Outcome::snooze(Duration::ZERO)).await.unwrap();
    fixture.job_becomes(ids[0], Succeeded).await;
    fixture.client.jobs().kind("step").run_now().await.unwrap();
    fixture.count_becomes(3, Succeeded).await;
    assert_eq!(started(&fixture), ids);
}

#[tokio::test]
async fn a_job_that_is_cancelled_or_deleted_while_it_is_put_back_ends_so() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, vec![untyped(&Keyed("acme".into())); 3]).await;
    let claim = fetch(&fixture, 3).await[0].claim_token();
    fixture.client.job(ids[0]).cancel().await.unwrap();
    fixture.client.job(ids[1]).delete().await.unwrap();

    let report = format!(
        r#"select evenkeel._finish_attempts('{{1,2,3}}', array_fill({claim}::bigint, '{{3}}'), '{{put_back,put_back,put_back}}',
            array_fill('{{"group_key": "acme", "options": {{}}}}'::text, '{{3}}'), null)"#
    );
    assert_eq!((fixture.value::<i32>(&report).await, fixture.value::<i32>(&report).await), (3, 0));
    assert_eq!((fixture.job(ids[0]).await.state(), fixture.job(ids[2]).await.state()), (Cancelled, Ready));
    assert!(fixture.client.job(ids[1]).get().await.unwrap().is_none());
}

#[tokio::test]
async fn a_key_that_no_enqueue_would_take_fails_the_attempt_and_says_why() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(|_: Keyed| async {}).start().await.unwrap();
    for (key, cause) in [(String::new(), "the group key is empty"), ("g".repeat(513), "the limit is 512")] {
        let id = add(&fixture, [untyped(&Keyed(key)).max_attempts(1)]).await[0];
        assert_says(errors(&fixture.job_becomes(id, Dead).await)[0].1, &["the keys in its payload", cause]);
    }
}

#[tokio::test]
async fn a_payload_that_was_read_for_its_keys_is_not_read_again_for_its_handler() {
    static DECODINGS: AtomicUsize = AtomicUsize::new(0);

    #[derive(Serialize)]
    struct Counted(bool);

    impl<'de> Deserialize<'de> for Counted {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            DECODINGS.fetch_add(1, Relaxed);
            bool::deserialize(deserializer).map(Self)
        }
    }

    impl Job for Counted {
        const KIND: Kind = Kind::new("counted").with_max_attempts(1);

        fn group(&self) -> Option<String> {
            assert!(self.0, "no group today");
            None
        }
    }

    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(|_: Counted| async {}).start().await.unwrap();
    let ids = add(&fixture, [untyped(&Counted(true)), untyped(&Counted(false))]).await;
    fixture.job_becomes(ids[0], Succeeded).await;
    assert_says(errors(&fixture.job_becomes(ids[1], Dead).await)[0].1, &["panicked: no group today"]);
    assert_eq!(DECODINGS.load(Relaxed), 2);
}

#[tokio::test]
async fn a_rate_gets_back_the_claim_of_a_job_that_did_not_start() {
    let fixture = Fixture::new().await;
    let queue = fixture.client.queue(QUEUE);
    queue.set_rate(Rate::per_hour(1)).await.unwrap();
    queue.group("acme").set_rate(Rate::per_hour(1)).await.unwrap();
    let ids = add(&fixture, vec![step(Act::Nothing).group("acme"); 2]).await;
    let _worker = stepper(&fixture).builder().start().await.unwrap();

    fixture.job_becomes(ids[0], Succeeded).await;
    assert!(matches!(queue.fetch(1).await.unwrap(), Fetched::Empty | Fetched::Busy));
    assert_eq!(started(&fixture), ids[..1]);
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "sync", unique_until = "finished")]
struct SyncAccount(#[job(group)] String, #[job(unique_key)] u8);

/// A worker, beside which jobs of `acme` wait.
async fn with_acme_paused() -> (Fixture, evenkeel::Worker) {
    let fixture = Fixture::new().await;
    fixture.client.queue("default").group("acme").pause().await.unwrap();
    let worker = worker(&fixture).handler(|_: SyncAccount| async {}).start().await.unwrap();
    (fixture, worker)
}

#[tokio::test]
async fn a_unique_key_moves_along_and_still_keeps_out_its_producers_duplicates() {
    let (fixture, _worker) = with_acme_paused().await;
    let job = SyncAccount("acme".into(), 1);
    for (key, rule, is_kept) in
        [("a", "", false), ("b", ", unique_until => 'finished'", true), ("c", ", unique_for => '1 hour'", true)]
    {
        let arguments = format!(r#"'sync', '["acme", 1]', 'default', null, unique_key => '{key}'{rule}"#);
        let id = enqueue_from_sql(&fixture, &arguments).await;
        comes_to_wait_in(&fixture, id, "acme").await;
        assert_eq!(fixture.client.enqueue(&job).unique_key(key).await.unwrap(), id);
        assert_eq!(enqueue_from_sql(&fixture, &arguments).await == id, is_kept, "{arguments}");
    }
    assert!(!fixture.client.enqueue(&job).detailed().await.unwrap().is_duplicate());
}

#[tokio::test]
async fn a_job_takes_the_unique_key_of_its_type_and_on_a_collision_both_stay() {
    let (fixture, _worker) = with_acme_paused().await;
    let job = SyncAccount("acme".into(), 1);
    let first = add(&fixture, [untyped(&job)]).await[0];
    comes_to_wait_in(&fixture, first, "acme").await;
    let second = add(&fixture, [untyped(&job)]).await[0];
    comes_to_wait_in(&fixture, second, "acme").await;
    assert_eq!(fixture.client.enqueue(&job).await.unwrap(), first);

    fixture.client.queue("default").group("acme").resume().await.unwrap();
    fixture.count_becomes(2, Succeeded).await;
}

#[tokio::test]
async fn putting_a_job_back_waits_for_no_producer_that_is_taking_its_key() {
    let (fixture, _worker) = with_acme_paused().await;
    let job = SyncAccount("acme".into(), 1);
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let held = fixture.client.enqueue(&job).on(&transaction).await.unwrap();

    comes_to_wait_in(&fixture, add(&fixture, [untyped(&job)]).await[0], "acme").await;
    transaction.commit().await.unwrap();
    assert_eq!((fixture.client.enqueue(&job).await.unwrap(), fixture.count(Ready).await), (held, 2));
}

#[tokio::test]
async fn a_fetch_that_knows_the_type_keeps_to_the_limit_too() {
    let fixture = Fixture::new().await;
    let queue = fixture.client.queue("default");
    queue.group("acme").set_concurrency(2).await.unwrap();
    let ids = add(&fixture, vec![untyped(&Keyed("acme".into())); 5]).await;

    let Fetched::Jobs(jobs) = queue.fetch(5).kind::<Keyed>().await.unwrap() else { panic!("no job") };
    let fetched: Vec<_> = jobs.iter().map(|job| (job.id(), job.group(), job.attempt())).collect();
    assert_eq!(fetched, [(ids[0], Some("acme"), 1), (ids[1], Some("acme"), 1)]);
    assert!(matches!(queue.fetch(5).kind::<Keyed>().await.unwrap(), Fetched::Empty));
    assert_eq!(fixture.count(Running).await, 2);
}
