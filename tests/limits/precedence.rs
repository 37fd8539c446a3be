//! Which limit holds: the group's own, then the operator's for the queue, then the declared one.

use evenkeel::{ErrorKind, JobState, Limit, Queue, WorkerBuilder};
use evenkeel_tests::scene::{add, assert_empty, groups, let_a_claim_pass, queue, take};
use evenkeel_tests::{Act, Elsewhere, Fixture, NodeSpec, QUEUE, Work};

/// More jobs than any limit here.
const ALL: usize = 20;

/// How many of a group's jobs may start, found by a fetch that is rolled back.
async fn limit_of(fixture: &Fixture, group: &str) -> usize {
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.enqueue_many(vec![Work::of(group, Act::Nothing); ALL]).on(&transaction).await.unwrap();
    let fetched = queue(fixture).fetch(100).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    match fetched {
        evenkeel::Fetched::Jobs(jobs) => jobs.len(),
        other => {
            assert_empty(other);
            0
        }
    }
}

async fn start_and_stop(worker: WorkerBuilder) {
    worker.start().await.unwrap().shutdown().await.unwrap();
}

async fn declare(fixture: &Fixture, limit: impl Into<Limit>) {
    start_and_stop(fixture.node().builder().queue(Queue::new(QUEUE).group_concurrency(limit))).await;
}

#[tokio::test]
async fn each_setting_wins_over_the_next_and_clearing_it_uncovers_that() {
    let fixture = Fixture::new().await;
    let (queue, acme) = (queue(&fixture), queue(&fixture).group("acme"));
    let limits = async || [limit_of(&fixture, "acme").await, limit_of(&fixture, "zeta").await];
    assert_eq!(limits().await, [ALL, ALL]);

    // Whether a value is higher or lower than the one that it covers makes no difference.
    for (declared, operators, own) in [(2, 3, 4), (4, 3, 2), (3, 5, 1)] {
        declare(&fixture, declared).await;
        assert_eq!(limits().await, [declared, declared]);
        queue.set_group_concurrency(operators).await.unwrap();
        assert_eq!(limits().await, [operators, operators]);
        acme.set_concurrency(own).await.unwrap();
        assert_eq!(limits().await, [own, operators]);
        queue.clear_group_concurrency().await.unwrap();
        assert_eq!(limits().await, [own, declared]);
        acme.clear_concurrency().await.unwrap();
        assert_eq!(limits().await, [declared, declared]);
    }
}

#[tokio::test]
async fn unlimited_is_a_value_that_covers_a_limit() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    declare(&fixture, 1).await;

    queue.group("acme").set_concurrency(Limit::UNLIMITED).await.unwrap();
    assert_eq!([limit_of(&fixture, "acme").await, limit_of(&fixture, "zeta").await], [ALL, 1]);

    queue.set_group_concurrency(Limit::UNLIMITED).await.unwrap();
    queue.group("acme").set_concurrency(2).await.unwrap();
    assert_eq!([limit_of(&fixture, "acme").await, limit_of(&fixture, "zeta").await], [2, ALL]);
}

#[tokio::test]
async fn a_limit_too_large_to_store_is_refused() {
    let fixture = Fixture::new().await;
    declare(&fixture, 1).await;
    for limit in [(1 << 31) - 1, 3_000_000_000, (1 << 32) + 1, u64::MAX] {
        let refused = queue(&fixture).group("acme").set_concurrency(limit).await.unwrap_err();
        assert!(refused.to_string().contains(&format!("the limit {limit} is too large")), "{refused}");
    }
    assert_eq!(limit_of(&fixture, "acme").await, 1);
}

#[tokio::test]
async fn zero_stops_a_group_and_its_jobs_keep_their_attempts() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    acme.set_concurrency(0).await.unwrap();
    let stopped = add(&fixture, "acme", 1).await[0];
    let free = add(&fixture, "zeta", 1).await[0];
    let _worker = fixture.node().builder().start().await.unwrap();

    fixture.job_becomes(free, JobState::Succeeded).await;
    let_a_claim_pass(&fixture).await;
    let job = fixture.job(stopped).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Ready, 0));

    acme.clear_concurrency().await.unwrap();
    assert_eq!(fixture.job_becomes(stopped, JobState::Succeeded).await.attempt(), 1);
}

#[tokio::test]
async fn zero_for_a_queue_spares_groups_with_their_own_limit_and_jobs_without_a_group() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(0).await.unwrap();
    queue(&fixture).group("b").set_concurrency(2).await.unwrap();
    add(&fixture, "a", 3).await;
    add(&fixture, "b", 3).await;
    fixture.client.enqueue_many(vec![Work(None, Act::Nothing); 3]).await.unwrap();

    assert_eq!(groups(&take(&queue(&fixture), 100).await), "---bb");
}

#[tokio::test]
async fn a_declared_limit_stays_until_a_worker_declares_another_or_unlimited() {
    let fixture = Fixture::new().await;
    for limit in [2, 5, 0, 1] {
        declare(&fixture, limit).await;
        assert_eq!(limit_of(&fixture, "acme").await, limit);
    }
    start_and_stop(fixture.node().builder().queue(Queue::new(QUEUE))).await;
    assert_eq!(limit_of(&fixture, "acme").await, 1);
    declare(&fixture, Limit::UNLIMITED).await;
    assert_eq!(limit_of(&fixture, "acme").await, ALL);
}

#[tokio::test]
async fn a_worker_leaves_alone_a_queue_that_it_serves_but_does_not_name() {
    let fixture = Fixture::new().await;
    declare(&fixture, 2).await;
    let both = NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], ..fixture.node() };
    start_and_stop(both.builder().queue(Queue::new("elsewhere").group_concurrency(7))).await;

    assert_eq!(limit_of(&fixture, "acme").await, 2);
    fixture.client.enqueue_many(vec![Elsewhere(Some("acme".into()), Act::Nothing); ALL]).await.unwrap();
    assert_eq!(take(&fixture.client.queue("elsewhere"), 100).await.len(), 7);
}

#[tokio::test]
async fn what_an_operator_set_survives_deploys() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(3).await.unwrap();
    queue(&fixture).group("acme").set_concurrency(4).await.unwrap();

    for declaration in
        [Queue::new(QUEUE).group_concurrency(1), Queue::new(QUEUE), Queue::new(QUEUE).group_concurrency(9)]
    {
        start_and_stop(fixture.node().builder().queue(declaration)).await;
        assert_eq!([limit_of(&fixture, "acme").await, limit_of(&fixture, "zeta").await], [4, 3]);
    }
    queue(&fixture).clear_group_concurrency().await.unwrap();
    assert_eq!(limit_of(&fixture, "zeta").await, 9);
}

#[tokio::test]
async fn settings_of_another_queue_do_not_apply() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("zeta").set_concurrency(1).await.unwrap();
    fixture.client.queue("elsewhere").set_group_concurrency(1).await.unwrap();
    fixture.client.queue("elsewhere").group("acme").set_concurrency(2).await.unwrap();
    assert_eq!(limit_of(&fixture, "acme").await, ALL);
}

#[tokio::test]
async fn a_negative_limit_is_refused_and_changes_nothing() {
    let fixture = Fixture::new().await;
    declare(&fixture, 2).await;

    let worker = fixture.node().builder().queue(Queue::new(QUEUE).group_concurrency(-3));
    for error in [
        queue(&fixture).set_group_concurrency(-3).await.unwrap_err(),
        queue(&fixture).group("acme").set_concurrency(-3_i64).await.unwrap_err(),
        worker.start().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert!(error.to_string().contains("-3 is negative"), "{error}");
    }
    assert_eq!(limit_of(&fixture, "acme").await, 2);
}

#[tokio::test]
async fn a_limit_for_no_group_is_refused_and_does_not_become_the_queues() {
    let fixture = Fixture::new().await;
    for group in [queue(&fixture).group(""), queue(&fixture).group(None::<String>)] {
        assert_eq!(group.set_concurrency(1).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
    assert_eq!(limit_of(&fixture, "acme").await, ALL);
}

#[tokio::test]
async fn a_declared_limit_is_stored_for_a_queue_that_only_queues_leaves_out() {
    let fixture = Fixture::new().await;
    let spec = NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], limit: Some(3), ..fixture.node() };
    spec.builder().only_queues(["elsewhere"]).start().await.unwrap().shutdown().await.unwrap();
    assert_eq!(limit_of(&fixture, "acme").await, 3);
}
