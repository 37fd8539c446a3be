//! Each answer to "why is this job waiting?", with its figures and its sentence.

use std::time::{Duration, SystemTime};

use evenkeel::{
    JobId, JobState, Outcome, Queue, Rate, Tier,
    observe::{LimitSource, Reason},
};
use evenkeel_tests::{
    Act, Fixture, HOUR, Other, QUEUE, Work,
    scene::{queue, reasons},
    within_patience,
};

use crate::views::common::{add, assert_ahead, declare, join_idle_worker, make_all_due, step, take, worker};

async fn served() -> Fixture {
    let fixture = Fixture::new().await;
    join_idle_worker(&fixture).await;
    fixture
}

async fn reason(fixture: &Fixture, id: JobId) -> Reason {
    let [reason] = reasons(fixture, id).await.try_into().unwrap();
    reason
}

async fn words(fixture: &Fixture, id: JobId) -> String {
    fixture.client.job(id).explain().await.unwrap().unwrap().to_string()
}

#[tokio::test]
async fn a_job_that_does_not_exist_has_no_explanation() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.client.job(i64::MAX).explain().await.unwrap(), None);
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel.explain(null)").await, 0);
}

#[tokio::test]
async fn a_scheduled_job_is_not_due_until_its_time_and_then_awaits_a_slot() {
    let fixture = served().await;
    let last_second = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).run_at(last_second).await.unwrap();
    assert!(matches!(reason(&fixture, id).await, Reason::NotDue { until, .. } if until == last_second));
    assert_eq!(words(&fixture, id).await, "It is not due until 9999-12-31T23:59:59Z.");
    make_all_due(&fixture).await;
    assert!(matches!(reason(&fixture, id).await, Reason::AwaitingSlot { workers: 1, slots: 8, running: 0, .. }));
}

#[tokio::test]
async fn a_job_past_its_deadline_will_not_start() {
    let fixture = served().await;
    let id = add(&fixture, "acme", 1).await[0];
    fixture.execute(r#"update evenkeel._ready set options = '{"deadline": "2020-01-01T01:00:00+01:00"}'"#).await;
    assert_eq!(words(&fixture, id).await, "Its deadline passed at 2020-01-01T00:00:00Z, so it will not start.");
}

#[tokio::test]
async fn all_reasons_are_given_in_order_in_rust_and_in_sql() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    queue(&fixture).group("acme").set_concurrency(0).await.unwrap();
    queue(&fixture).group("acme").pause().await.unwrap();
    queue(&fixture).pause().await.unwrap();
    assert_eq!(
        words(&fixture, id).await,
        "Its queue is paused. Its group is paused. No live worker serves its queue \"main\". \
         Its group is at its limit of 0 (set for the group)."
    );
    let in_sql: Vec<String> = fixture.value(&format!("select array_agg(reason) from evenkeel.explain({id})")).await;
    assert_eq!(in_sql, ["queue_paused", "group_paused", "queue_unserved", "group_at_limit"]);
}

#[tokio::test]
async fn a_snoozed_group_says_until_when() {
    let fixture = served().await;
    let id = add(&fixture, "acme", 1).await[0];
    queue(&fixture).group("acme").snooze(HOUR).await.unwrap();
    let Reason::GroupSnoozed { until, .. } = reason(&fixture, id).await else { panic!("not snoozed") };
    assert_ahead(until, HOUR);
}

#[tokio::test]
async fn a_full_group_names_the_source_of_its_limit_and_the_jobs_that_fill_it() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new(QUEUE).group_concurrency(5).tier(Tier::new("free").concurrency(3))).await;
    join_idle_worker(&fixture).await;
    let ids = add(&fixture, "acme", 6).await;
    assert_eq!(take(&fixture, 10).await.len(), 5);
    let assert_limit = async |expected: (u32, LimitSource), origin: &str| {
        let Reason::GroupAtLimit { limit, source, running, holders, .. } = reason(&fixture, ids[5]).await else {
            panic!("not at its limit")
        };
        assert_eq!(((limit, source), running, &holders[..]), (expected, 5, &ids[..5]));
        let sentence = format!("Its group is at its limit of {limit} ({origin}), with jobs 1, 2, 3, 4 and 5 running.");
        assert_eq!(words(&fixture, ids[5]).await, sentence);
    };

    assert_limit((5, LimitSource::DeclaredQueue), "declared for the queue").await;
    queue(&fixture).set_group_concurrency(4).await.unwrap();
    assert_limit((4, LimitSource::Queue), "set for the queue").await;
    fixture.client.assign_tier("acme", "free").await.unwrap();
    assert_limit((3, LimitSource::DeclaredTier), "declared for the tier \"free\"").await;
    queue(&fixture).tier("free").set_concurrency(2).await.unwrap();
    assert_limit((2, LimitSource::Tier), "set for the tier \"free\"").await;
    queue(&fixture).group("acme").set_concurrency(1).await.unwrap();
    assert_limit((1, LimitSource::Group), "set for the group").await;
}

#[tokio::test]
async fn a_full_queue_names_a_bounded_list_of_jobs() {
    let fixture = served().await;
    queue(&fixture).set_concurrency(30).await.unwrap();
    let ids = add(&fixture, "acme", 31).await;
    take(&fixture, 100).await;
    let Reason::QueueAtLimit { limit, source, running, holders, .. } = reason(&fixture, ids[30]).await else {
        panic!("not at its cap")
    };
    assert_eq!((limit, source, running, &holders[..]), (30, LimitSource::Queue, 30, &ids[..20]));
    assert_eq!(
        words(&fixture, ids[30]).await,
        "Its queue is at its cap of 30 (set for the queue), with jobs 1, 2, 3, 4, 5 and 25 more running."
    );
}

#[tokio::test]
async fn a_throttled_job_names_each_rate_and_when_it_allows_a_claim() {
    let fixture = Fixture::new().await;
    let (hourly, half_hourly) = (Rate::per_hour(1).with_burst(2), Rate::per_hour(2).with_burst(2));
    declare(&fixture, Queue::new(QUEUE).rate(half_hourly).tier(Tier::new("free").rate(hourly))).await;
    join_idle_worker(&fixture).await;
    fixture.client.assign_tier("acme", "free").await.unwrap();
    let id = add(&fixture, "acme", 3).await[2];
    assert_eq!(take(&fixture, 10).await.len(), 2);

    let [group, whole] = reasons(&fixture, id).await.try_into().unwrap();
    let sentence = "Its group has used up its rate of 1/h, burst 2 (declared for the tier \"free\") until 2";
    assert!(group.to_string().starts_with(sentence), "{group}");
    let Reason::GroupThrottled { until, rate, source, tier, .. } = group else { panic!("{group}") };
    assert_eq!((rate, source, tier.as_deref()), (hourly, LimitSource::DeclaredTier, Some("free")));
    assert_ahead(until, HOUR);
    let Reason::QueueThrottled { until, rate, source, .. } = whole else { panic!("{whole}") };
    assert_eq!((rate, source), (half_hourly, LimitSource::DeclaredQueue));
    assert_ahead(until, HOUR / 2);
}

#[tokio::test]
async fn a_job_in_a_sequence_is_behind_the_first_even_when_that_is_dead() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new(QUEUE)).await;
    join_idle_worker(&fixture).await;
    let ids = fixture.client.enqueue_many(vec![step("acme", "doc"); 3]).await.unwrap();
    assert!(matches!(reason(&fixture, ids[0]).await, Reason::AwaitingSlot { .. }));
    assert_eq!(words(&fixture, ids[2]).await, "In its sequence \"doc\" it is behind job 1, which is ready.");

    take(&fixture, 10).await[0].complete().await.unwrap();
    assert!(matches!(reason(&fixture, ids[1]).await, Reason::AwaitingSlot { .. }));
    take(&fixture, 10).await[0].finish(Outcome::give_up("no")).await.unwrap();
    let behind = reason(&fixture, ids[2]).await;
    assert!(matches!(behind, Reason::Behind { job, state: JobState::Dead, .. } if job == ids[1]), "{behind}");
    assert!(behind.to_string().ends_with("is dead and holds up the rest until it is retried, cancelled or deleted."));
}

#[tokio::test]
async fn only_live_workers_serve_a_queue_or_a_kind() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    assert!(matches!(reason(&fixture, id).await, Reason::QueueUnserved { queue, .. } if queue == QUEUE));
    join_idle_worker(&fixture).await;
    assert_eq!(words(&fixture, id).await, "No live worker of its queue serves its kind \"other\".");
    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    assert!(matches!(reason(&fixture, id).await, Reason::QueueUnserved { .. }));
}

#[tokio::test]
async fn a_job_awaits_a_slot_then_runs_then_has_finished() {
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many(vec![Work(None, Act::Await("go".into())); 2]).await.unwrap();
    let _worker = worker(&fixture).name("one").slots(1).start().await.unwrap();
    let started_at = fixture.job_becomes(ids[0], JobState::Running).await.started_at().unwrap();
    assert_eq!(
        words(&fixture, ids[1]).await,
        "It waits for its turn and a slot: 1 worker serves its kind, with 1 of 1 slots in use."
    );
    let Reason::Running { since, worker, is_lapsed, is_stopping, .. } = reason(&fixture, ids[0]).await else {
        panic!("not running")
    };
    assert_eq!((since, worker.as_deref(), is_lapsed, is_stopping), (started_at, Some("one"), false, false));

    fixture.journal.open("go");
    let finished_at = fixture.job_becomes(ids[0], JobState::Succeeded).await.finished_at().unwrap();
    let finished = reason(&fixture, ids[0]).await;
    assert!(matches!(finished, Reason::Finished { state: JobState::Succeeded, at, .. } if at == finished_at));
}

#[tokio::test]
async fn a_fetched_job_says_when_it_is_told_to_stop_and_when_its_lease_has_run_out() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    take(&fixture, 1).await;
    fixture.client.job(id).cancel().await.unwrap();
    assert!(matches!(reason(&fixture, id).await, Reason::Running { worker: None, is_stopping: true, .. }));
    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert!(words(&fixture, id).await.ends_with("but the lease has run out, and it waits to be rescued."));
}

#[tokio::test]
async fn looking_neither_waits_for_a_locked_queue_nor_writes() {
    let fixture = served().await;
    let ids = add(&fixture, "acme", 2).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let _held = queue(&fixture).fetch(1).on(&transaction).await.unwrap();

    let look = format!(
        "begin read only; select from evenkeel.explain({}); select * from evenkeel.queues; select * from evenkeel.demand;
        select * from evenkeel.groups('main'); select * from evenkeel.workers; select * from evenkeel.tiers; commit",
        ids[0]
    );
    within_patience("the views answer", fixture.execute(&look)).await;
    assert!(matches!(reason(&fixture, ids[0]).await, Reason::AwaitingSlot { .. }));
}
