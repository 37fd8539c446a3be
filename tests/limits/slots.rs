//! A worker claims only what it can start.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::scene::{add, add_held, assert_each_ran_once, finish, held, hold_queue, unpolled};
use evenkeel_tests::{Act, Elsewhere, Event, Fixture, NodeSpec, Work};

fn on_two_queues(fixture: &Fixture, slots: usize) -> NodeSpec {
    NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], slots, ..unpolled(fixture) }
}

/// Ends the jobs one by one, and looks at the rows while each runs.
async fn assert_one_row_runs_at_a_time(fixture: &Fixture, jobs: u8) {
    for done in 0..jobs {
        let id = fixture.journal.wait_for(usize::from(done) + 1, Event::Started).await[usize::from(done)].id;
        assert_eq!(fixture.count(JobState::Running).await, 1);
        assert_eq!(fixture.count(JobState::Ready).await, i64::from(jobs - done - 1));
        finish(fixture, id).await;
    }
}

#[tokio::test]
async fn with_one_slot_one_row_runs_and_the_rest_are_ready() {
    let fixture = Fixture::new().await;
    add_held(&fixture, "acme", 3).await;
    add_held(&fixture, "zeta", 3).await;
    let _node = NodeSpec { slots: 1, ..fixture.node() }.spawn();
    assert_one_row_runs_at_a_time(&fixture, 6).await;
}

#[tokio::test]
async fn queues_share_one_slot() {
    let fixture = Fixture::new().await;
    let jobs = (0..4).flat_map(|_| [NewJob::from(Work(None, held())), Elsewhere(None, held()).into()]);
    fixture.client.enqueue_many(jobs).await.unwrap();
    let _node = on_two_queues(&fixture, 1).spawn();

    assert_one_row_runs_at_a_time(&fixture, 8).await;
    let kinds: Vec<_> = fixture.journal.all(Event::Started).into_iter().map(|record| record.kind).collect();
    assert_ne!(kinds[0], kinds[1], "the queue that has had no time is next");
}

#[tokio::test]
async fn one_queue_fills_the_slots_that_another_does_not_use() {
    let fixture = Fixture::new().await;
    add_held(&fixture, "acme", 10).await;
    let _node = on_two_queues(&fixture, 7).spawn();

    fixture.journal.wait_for(7, Event::Started).await;
    assert_eq!(fixture.count(JobState::Running).await, 7);
}

#[tokio::test]
async fn a_queue_whose_claim_is_stuck_does_not_keep_the_slots() {
    for slots in [1, 4] {
        let fixture = Fixture::new().await;
        add(&fixture, "acme", 2).await;
        let mut connection = fixture.connection().await;
        let transaction = hold_queue(&fixture, &mut connection).await;
        let _node = on_two_queues(&fixture, slots).spawn();
        fixture.queue_lock_is_awaited().await;

        let jobs = vec![Elsewhere(None, Act::Await("all".into())); 10];
        fixture.client.enqueue_many(jobs).await.unwrap();
        fixture.journal.wait_for(slots, Event::Started).await;
        fixture.journal.open("all");
        fixture.count_becomes(10, JobState::Succeeded).await;

        transaction.rollback().await.unwrap();
        fixture.count_becomes(12, JobState::Succeeded).await;
    }
}

#[tokio::test]
async fn jobs_that_wait_for_their_group_use_no_slot_and_no_attempt() {
    let fixture = Fixture::new().await;
    add_held(&fixture, "acme", 10).await;
    add(&fixture, "zeta", 10).await;
    let _node = NodeSpec { slots: 2, limit: Some(1), ..unpolled(&fixture) }.spawn();

    fixture.count_becomes(10, JobState::Succeeded).await;
    let untouched = "select count(*) from evenkeel.jobs where state = 'ready' and attempt = 0";
    assert_eq!(fixture.value::<i64>(untouched).await, 9);
}

/// Such a worker may claim beside its reports, and that claim cannot see the places that they free.
#[tokio::test]
async fn quick_jobs_that_fill_a_default_worker_all_run_without_a_poll_and_within_their_limit() {
    for groups in [16, 20, 200] {
        let fixture = Fixture::new().await;
        let jobs = (0..800).map(|n| Work::of((n % groups).to_string(), Act::Nothing));
        let ids = fixture.client.enqueue_many(jobs).await.unwrap();
        let _worker = NodeSpec { slots: 16, limit: Some(1), ..unpolled(&fixture) }.builder().start().await.unwrap();
        fixture.count_becomes(800, JobState::Succeeded).await;
        assert_each_ran_once(&fixture, &ids);
        let overlaps = "select count(*) filter (where j.started_at < j.last_finished_at) from (
            select started_at, lag(finished_at) over (partition by group_key order by id) as last_finished_at from evenkeel.jobs) j";
        assert_eq!(fixture.value::<i64>(overlaps).await, 0);
    }
}
