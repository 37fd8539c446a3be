//! Several settings that change in one call, and changes that join a transaction.

use evenkeel::{Client, ErrorKind, Limit, Rate};
use evenkeel_tests::{Fixture, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{add, hold_queue, queue, take},
};

async fn settings(fixture: &Fixture) -> i64 {
    fixture.value("select (select count(*) from evenkeel._limit) + (select count(*) from evenkeel._snooze)").await
}

#[tokio::test]
async fn one_call_sets_and_clears_what_it_names_and_leaves_the_rest() {
    let fixture = Fixture::new().await;
    let (queue, acme, rate) = (queue(&fixture), queue(&fixture).group("acme"), Rate::per_second(5));
    queue.change().concurrency(9).rate(rate).group_concurrency(2).group_rate(rate).await.unwrap();
    queue.change().clear_rate().group_concurrency(7).group_concurrency(3).pause().await.unwrap();
    let now = queue.get().await.unwrap().unwrap();
    assert_eq!([now.concurrency().get(), now.group_concurrency().get()], [9, 3].map(Limit::from));
    assert_eq!((now.rate().get(), now.group_rate().get(), now.is_paused()), (Rate::UNLIMITED, rate, true));

    acme.change().weight(4).pause().snooze(HOUR * 24).await.unwrap();
    let long = acme.get().await.unwrap().snoozed_until().unwrap();
    acme.change().resume().snooze(HOUR).await.unwrap();
    let now = acme.get().await.unwrap();
    assert!(!now.is_paused() && now.weight().get() == 4 && now.snoozed_until().unwrap() < long);
    acme.change().snooze(HOUR).resume().await.unwrap();
    assert_eq!(acme.get().await.unwrap().snoozed_until(), None);
}

#[tokio::test]
async fn one_bad_setting_keeps_all_from_changing() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    for (change, cause) in [
        (queue.change().group_concurrency(-1), "is negative"),
        (queue.change().weight(2), "a queue has no weight"),
        (queue.change().snooze(HOUR), "a queue has no snooze"),
        (queue.tier("pro").change().pause(), "a tier has no pause"),
        (queue.group("acme").change().clear_group_rate(), "a group has no `group_concurrency` or `group_rate`"),
        (queue.group("acme").change().snooze(HOUR).weight(0), "from 1 to 1000"),
    ] {
        let error = change.concurrency(1).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    assert_eq!(settings(&fixture).await, 0);
}

#[tokio::test]
async fn a_change_in_a_transaction_holds_up_no_claim_and_binds_from_its_commit() {
    let fixture = Fixture::new().await;
    let (queue, acme) = (queue(&fixture), queue(&fixture).group("acme"));
    add(&fixture, "acme", 9).await;
    let mut connection = fixture.connection().await;

    let transaction = connection.transaction().await.unwrap();
    acme.change().pause().snooze(HOUR).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    assert_eq!(settings(&fixture).await, 0);

    let transaction = connection.transaction().await.unwrap();
    acme.change().concurrency(1).on(&transaction).await.unwrap();
    acme.change().concurrency(3).on(&transaction).await.unwrap();
    assert_eq!(take(&queue, 2).await.len(), 2);
    transaction.commit().await.unwrap();
    assert_eq!(take(&queue, 9).await.len(), 1);
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._limit_change").await, 0);
}

#[tokio::test]
async fn commits_wait_for_a_claim_in_flight_and_do_not_deadlock_over_two_queues() {
    let fixture = Fixture::new().await;
    let (main, other) = (queue(&fixture), fixture.client.queue("other"));
    add(&fixture, "acme", 1).await;
    main.resume().await.unwrap();
    other.resume().await.unwrap();
    let (mut one, mut two, mut three) = tokio::join!(fixture.connection(), fixture.connection(), fixture.connection());
    let (one, two) = (one.transaction().await.unwrap(), two.transaction().await.unwrap());
    for (transaction, queue) in [(&one, &main), (&one, &other), (&two, &other), (&two, &main)] {
        queue.change().concurrency(1).on(transaction).await.unwrap();
    }
    let claim = hold_queue(&fixture, &mut three).await;

    let waiting = "select count(*) from pg_locks where classid = evenkeel.lock_class()::oid and not granted";
    let (first, second, ()) = tokio::join!(
        one.commit(),
        async {
            fixture.queue_lock_is_awaited().await;
            two.commit().await
        },
        async {
            eventually("both commits wait", async || fixture.value::<i64>(waiting).await == 2).await;
            claim.commit().await.unwrap();
        }
    );
    first.and(second).unwrap();
    assert_eq!(settings(&fixture).await, 2);
}

#[tokio::test]
async fn a_transaction_that_is_not_read_committed_is_refused() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    transaction.batch_execute("set transaction isolation level repeatable read").await.unwrap();
    let error = queue(&fixture).change().pause().on(&transaction).await.unwrap_err();
    assert!(error.to_string().contains("needs a READ COMMITTED transaction"), "{error}");
}

#[tokio::test]
async fn a_client_that_does_not_notify_keeps_the_commit_from_notifying() {
    let fixture = Fixture::new().await;
    let quiet = Client::builder().url(&fixture.url).schema(fixture.client.schema()).notify(false).build().unwrap();
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    quiet.queue("main").change().pause().on(&transaction).await.unwrap();
    let setting = transaction.query_one("select current_setting('evenkeel.notify')", &[]).await.unwrap();
    assert_eq!(setting.get::<_, &str>(0), "off");
}
