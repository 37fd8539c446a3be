//! Limits that change while jobs are claimed or run.

use evenkeel::{Error, JobState};
use evenkeel_tests::scene::{
    add, add_held, assert_empty, finish, hold_queue, let_a_claim_pass, let_first_polls_pass, queue, running, started,
    take, unpolled,
};
use evenkeel_tests::{Event, Fixture, NodeSpec, eventually};

/// Makes a change that limits `acme` to one while a claim of one of its jobs is uncommitted.
async fn assert_waits_for_the_claim<T>(fixture: &Fixture, change: impl Future<Output = Result<T, Error>>) -> T {
    add(fixture, "acme", 5).await;
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(fixture, &mut connection).await;

    let mut change = std::pin::pin!(change);
    tokio::select! {
        _ = &mut change => panic!("the change returned while a claim was in flight"),
        () = fixture.queue_lock_is_awaited() => transaction.commit().await.unwrap(),
    }
    let changed = change.await.unwrap();
    assert!(take(&queue(fixture), 5).await.is_empty());
    assert_eq!(fixture.count(JobState::Ready).await, 4);
    changed
}

#[tokio::test]
async fn switching_a_queues_limit_on_waits_for_a_claim_in_flight() {
    let fixture = Fixture::new().await;
    assert_waits_for_the_claim(&fixture, queue(&fixture).set_group_concurrency(1)).await;
}

#[tokio::test]
async fn switching_a_groups_limit_on_waits_for_a_claim_in_flight() {
    let fixture = Fixture::new().await;
    assert_waits_for_the_claim(&fixture, queue(&fixture).group("acme").set_concurrency(1)).await;
}

#[tokio::test]
async fn lowering_a_limit_waits_for_a_claim_in_flight() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    acme.set_concurrency(4).await.unwrap();
    assert_waits_for_the_claim(&fixture, acme.set_concurrency(1)).await;
}

#[tokio::test]
async fn clearing_down_to_a_lower_limit_waits_for_a_claim_in_flight() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    acme.set_concurrency(4).await.unwrap();
    assert_waits_for_the_claim(&fixture, acme.clear_concurrency()).await;
}

#[tokio::test]
async fn declaring_a_limit_waits_for_a_claim_in_flight() {
    let fixture = Fixture::new().await;
    let start = NodeSpec { limit: Some(1), ..fixture.node() }.builder().start();
    assert_waits_for_the_claim(&fixture, start).await.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_change_waits_for_a_workers_claim_that_has_already_read_the_limits() {
    let fixture = Fixture::new().await;
    let added = add_held(&fixture, "acme", 8).await;
    // The claim can count the running jobs, and stalls where it adds its own.
    let mut connection = fixture.connection().await;
    let stall = connection.transaction().await.unwrap();
    stall.batch_execute(&fixture.sql("lock evenkeel._running in share mode")).await.unwrap();
    let _node = fixture.node().spawn();
    let is_stalled =
        "select exists (select from pg_locks where relation = 'evenkeel._running'::regclass and not granted
        and pid in (select pid from pg_locks where locktype = 'advisory' and classid = evenkeel.lock_class()::oid))";
    eventually("the claim stalls", async || fixture.value(is_stalled).await).await;

    let queue = queue(&fixture);
    let mut change = std::pin::pin!(queue.set_group_concurrency(1));
    tokio::select! {
        _ = &mut change => panic!("the change returned while a claim was in flight"),
        () = fixture.queue_lock_is_awaited() => stall.rollback().await.unwrap(),
    }
    change.await.unwrap();
    assert_eq!(running(&fixture, "acme").await, 4);

    finish(&fixture, added[0]).await;
    let_a_claim_pass(&fixture).await;
    assert_eq!(running(&fixture, "acme").await, 3);
}

#[tokio::test]
async fn a_claim_that_waited_for_a_change_sees_it() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    queue.set_group_concurrency(4).await.unwrap();
    add(&fixture, "acme", 5).await;
    // The client locks the queue only as it commits, so only SQL can keep a change open.
    let mut connection = fixture.connection().await;
    let change = connection.transaction().await.unwrap();
    change
        .batch_execute(
            &fixture.sql("select evenkeel._set_limits('main', 'groups', '', jsonb_build_object('concurrency', 1))"),
        )
        .await
        .unwrap();

    let (taken, ()) = tokio::join!(take(&queue, 5), async {
        fixture.queue_lock_is_awaited().await;
        change.commit().await.unwrap();
    });
    assert_eq!(taken.len(), 1);
    assert_empty(queue.fetch(5).await.unwrap());
}

#[tokio::test]
async fn lowering_stops_nothing_and_starts_nothing_until_the_group_is_under_it() {
    let fixture = Fixture::new().await;
    let added = add_held(&fixture, "acme", 5).await;
    let _node = NodeSpec { slots: 8, limit: Some(3), ..fixture.node() }.spawn();
    fixture.journal.wait_for(3, Event::Started).await;

    queue(&fixture).group("acme").set_concurrency(1).await.unwrap();
    for (&id, still_running) in added.iter().zip([3, 2, 1]) {
        let_a_claim_pass(&fixture).await;
        assert_eq!(running(&fixture, "acme").await, still_running);
        finish(&fixture, id).await;
    }

    started(&fixture, added[3]).await;
    let_a_claim_pass(&fixture).await;
    assert_eq!(fixture.job(added[4]).await.state(), JobState::Ready);
    assert!(fixture.journal.all(Event::Dropped).is_empty());
}

#[tokio::test]
async fn every_way_of_raising_a_limit_starts_jobs_promptly() {
    let fixture = Fixture::new().await;
    let (queue, acme) = (queue(&fixture), queue(&fixture).group("acme"));
    queue.set_group_concurrency(0).await.unwrap();
    let added = add_held(&fixture, "acme", 8).await;
    let _node = NodeSpec { slots: 16, limit: Some(4), ..unpolled(&fixture) }.spawn();
    let_first_polls_pass(&fixture).await;
    let reaches = async |limit: u8| {
        started(&fixture, added[usize::from(limit) - 1]).await;
        assert_eq!(running(&fixture, "acme").await, i64::from(limit));
    };

    queue.set_group_concurrency(1).await.unwrap();
    reaches(1).await;
    acme.set_concurrency(2).await.unwrap();
    reaches(2).await;
    queue.set_group_concurrency(3).await.unwrap();
    acme.clear_concurrency().await.unwrap();
    reaches(3).await;
    queue.clear_group_concurrency().await.unwrap();
    reaches(4).await;
    let deploy = NodeSpec { kinds: vec!["other".into()], limit: Some(5), ..unpolled(&fixture) };
    let _deployed = deploy.spawn();
    reaches(5).await;
}
