//! Producers against each other, and against claims and rescues.

use std::time::Duration;

use evenkeel::{Client, Fetched, JobState, NewJob, Outcome, Unique};
use evenkeel_tests::{Act, Event, Fixture, HOUR, Work, eventually, scene::unpolled, within_patience};
use tokio_postgres::IsolationLevel::{RepeatableRead, Serializable};

use crate::unique::common::{Note, add, add_on, backend, blocks, keyed, note, only, rows, start, text};

#[tokio::test]
async fn a_second_producer_waits_and_its_job_is_added_only_if_the_first_rolls_back() {
    for commits in [false, true] {
        let fixture = Fixture::new().await;
        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        add_on(&fixture, &transaction, note("key", Unique::until_started(), 1)).await;
        let (second, ()) = tokio::join!(add(&fixture, note("key", Unique::until_started(), 2)), async {
            blocks(&fixture, backend(&transaction).await, 1).await;
            add(&fixture, keyed("another")).await;
            if commits { transaction.commit().await.unwrap() } else { transaction.rollback().await.unwrap() }
        });
        assert_eq!((second.is_duplicate(), rows(&fixture, "jobs").await), (commits, 2));
        assert_eq!(text(&fixture, second.id()).await, if commits { 1 } else { 2 });
    }
}

#[tokio::test]
async fn of_many_producers_that_find_a_spent_key_one_takes_it() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key")).await;
    start(&fixture).await;
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    holder.batch_execute(&fixture.sql("select from evenkeel._unique for update")).await.unwrap();
    let (answers, ()) = tokio::join!(futures::future::join_all((0..4).map(|_| add(&fixture, keyed("key")))), async {
        blocks(&fixture, backend(&holder).await, 4).await;
        holder.commit().await.unwrap();
    });
    assert_eq!(answers.iter().filter(|answer| !answer.is_duplicate()).count(), 1);
    assert!(answers.iter().all(|answer| answer.id() == answers[0].id()));
}

#[tokio::test]
async fn a_job_that_absorbed_a_duplicate_starts_only_after_that_commits() {
    let fixture = Fixture::new().await;
    let job = || NewJob::new(&Work::of("acme", Act::Nothing)).unique_key("key");
    let id = add(&fixture, job()).await.id();
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    assert_eq!(add_on(&fixture, &transaction, job()).await.id(), id);

    let worker = unpolled(&fixture).builder().start().await.unwrap();
    let behind = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    fixture.job_becomes(behind, JobState::Succeeded).await;
    assert_eq!(fixture.job(id).await.state(), JobState::Ready);

    transaction.commit().await.unwrap();
    fixture.job_becomes(id, JobState::Succeeded).await;
    assert_eq!(fixture.journal.all(Event::Started).len(), 2);
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_scheduled_job_that_absorbed_a_duplicate_is_not_promoted_before_that_commits() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, keyed("key").delay(HOUR)).await.id();
    fixture.execute("update evenkeel._scheduled set run_at = now()").await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    add_on(&fixture, &transaction, keyed("key")).await;
    assert!(matches!(fixture.client.queue("default").fetch(1).await.unwrap(), Fetched::Busy));
    transaction.commit().await.unwrap();
    assert_eq!(start(&fixture).await.id(), id);
}

#[tokio::test]
async fn workers_hear_again_of_a_ready_job_that_absorbed_a_duplicate() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key").group("acme")).await;
    let (listener, mut connection) = tokio_postgres::connect(&fixture.url, tokio_postgres::NoTls).await.unwrap();
    let heard = tokio::spawn(async move { std::future::poll_fn(|context| connection.poll_message(context)).await });
    let channel: String = fixture.value("select evenkeel._channel()").await;
    listener.batch_execute(&format!("listen {channel}")).await.unwrap();

    fixture.execute("select evenkeel.enqueue('note', '0', 'default', 'acme', unique_key => 'key')").await;
    match within_patience("a notification", heard).await.unwrap() {
        Some(Ok(tokio_postgres::AsyncMessage::Notification(hint))) => {
            assert_eq!(hint.payload(), "ready\tdefault")
        }
        other => panic!("heard {other:?}"),
    }
}

#[tokio::test]
async fn a_holder_that_is_claimed_while_a_duplicate_locks_it_does_not_absorb_it() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key")).await;
    let mut connection = fixture.connection().await;
    let claim = connection.transaction().await.unwrap();
    only(fixture.client.queue("default").fetch(1).on(&claim).await.unwrap());
    let (second, ()) = tokio::join!(add(&fixture, keyed("key")), async {
        blocks(&fixture, backend(&claim).await, 1).await;
        claim.commit().await.unwrap();
    });
    assert!(!second.is_duplicate());
}

#[tokio::test]
async fn a_holder_that_is_promoted_while_a_duplicate_locks_it_is_found_again() {
    let fixture = Fixture::new().await;
    let edit = |text| note("key", Unique::debounce(HOUR, HOUR), text);
    let id = add(&fixture, edit(1)).await.id();
    fixture.execute("update evenkeel._scheduled set run_at = now()").await;
    let mut connection = fixture.connection().await;
    let promotion = connection.transaction().await.unwrap();
    promotion.batch_execute(&fixture.sql("select evenkeel._promote_due_jobs('{default}')")).await.unwrap();
    let (second, ()) = tokio::join!(add(&fixture, edit(2)), async {
        blocks(&fixture, backend(&promotion).await, 1).await;
        promotion.commit().await.unwrap();
    });
    assert_eq!((second.id(), text(&fixture, id).await), (id, 2));
    assert_eq!(fixture.job(id).await.state(), JobState::Scheduled);
}

#[tokio::test]
async fn an_open_duplicate_of_a_crashed_job_holds_up_no_rescue() {
    for unique in [Unique::until_started(), Unique::until_finished()] {
        let fixture = Fixture::new().await;
        let job = || NewJob::new(&Work::of("acme", Act::Await("gate".into())));
        let original = add(&fixture, job().unique_key("key").unique(unique)).await.id();
        let neighbour = add(&fixture, job()).await.id();
        let crashing = fixture.node().spawn();
        fixture.journal.wait_for(2, Event::Started).await;

        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        let duplicate = add_on(&fixture, &transaction, job().unique_key("key").unique(unique)).await;
        assert_eq!(duplicate.is_duplicate(), unique == Unique::until_finished());
        let crashed: i64 = fixture.value("select id from evenkeel._worker").await;
        drop(crashing);

        let worker = fixture.node().builder().start().await.unwrap();
        let expire = format!("update evenkeel._worker set expires_at = now() where id = {crashed}");
        eventually("the rescue", async || {
            fixture.execute(&expire).await;
            fixture.journal.all(Event::Started).len() == 4
        })
        .await;
        fixture.journal.open("gate");
        for id in [original, neighbour] {
            assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.failures().len(), 1);
        }
        transaction.commit().await.unwrap();
        fixture.job_becomes(duplicate.id(), JobState::Succeeded).await;
        worker.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn a_retry_does_not_wait_for_the_producer_that_took_its_key() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key")).await;
    let running = start(&fixture).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let newer = add_on(&fixture, &transaction, keyed("key")).await.id();
    running.finish(Outcome::retry_after(Duration::ZERO, "again")).await.unwrap();
    start(&fixture).await.complete().await.unwrap();
    transaction.commit().await.unwrap();
    assert_eq!(add(&fixture, keyed("key")).await.id(), newer);
}

#[tokio::test]
async fn a_snapshot_absorbs_what_it_sees_and_fails_rather_than_trust_what_has_changed() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    for level in [RepeatableRead, Serializable] {
        for changed in ["key", "job"] {
            let key = format!("{level:?} {changed}");
            if changed == "job" {
                add(&fixture, keyed(&key)).await;
            }
            let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
            backend(&transaction).await;
            if changed == "key" {
                add(&fixture, keyed(&key)).await;
            }
            start(&fixture).await;
            let stale = fixture.client.enqueue(&Note(0)).unique_key(&key).on(&transaction).await;
            assert_eq!(stale.unwrap_err().sqlstate(), Some("40001"), "{key}");
        }

        let id = add(&fixture, keyed("seen")).await.id();
        let transaction = connection.build_transaction().isolation_level(level).start().await.unwrap();
        backend(&transaction).await;
        add(&fixture, keyed("seen")).await;
        assert_eq!(add_on(&fixture, &transaction, keyed("seen")).await.id(), id);
        transaction.commit().await.unwrap();
        start(&fixture).await;
    }
}

#[tokio::test]
async fn a_race_on_the_pool_is_no_error_where_the_default_is_serializable() {
    let fixture = Fixture::new().await;
    let mut config: tokio_postgres::Config = fixture.url.parse().unwrap();
    config.options("-c default_transaction_isolation=serializable");
    let manager = deadpool_postgres::Manager::new(config, tokio_postgres::NoTls);
    let pool = deadpool_postgres::Pool::builder(manager).build().unwrap();
    let client = Client::builder().pool(pool).schema(fixture.client.schema()).build().unwrap();

    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let first = add_on(&fixture, &transaction, keyed("key")).await.id();
    let (second, ()) = tokio::join!(client.enqueue(&Note(0)).unique_key("key").into_future(), async {
        blocks(&fixture, backend(&transaction).await, 1).await;
        transaction.commit().await.unwrap();
    });
    assert_eq!(second.unwrap(), first);
}
