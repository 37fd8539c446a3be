//! Notifications wake a worker that hardly polls, and polling alone is enough.

use std::time::Duration;

use evenkeel::{
    Client, Context,
    JobState::{Dead, Succeeded},
    Outcome, Worker,
};
use evenkeel_tests::{Fixture, eventually, scene::worker};

use crate::jobs::common::{Keyed, Plain, Thrice, enqueue_from_sql};

const SOON: Duration = Duration::from_millis(60);
/// A worker also looks when it starts and when it reports, which may find one job by luck.
const ROUNDS: i64 = 5;

async fn fail_three_ways(_: Thrice, ctx: Context) -> Outcome {
    match ctx.attempt() {
        1 => Outcome::retry_after(SOON, "not yet"),
        2 => Outcome::fail("nor now"),
        _ => Outcome::give_up("never"),
    }
}

async fn listening_worker(fixture: &Fixture) -> Worker {
    let worker = worker(fixture).handler(|_: Plain| async {}).handler(|_: Keyed| async {});
    let worker = worker.handler(fail_three_ways).start().await.unwrap();
    let is_listening = "select exists (
        select from pg_stat_activity where state = 'idle' and query = format('listen \"%s\"', evenkeel._channel()))";
    eventually("the worker listens", async || fixture.value(is_listening).await).await;
    worker
}

/// Each time, `enqueue` adds this many jobs, and an idle worker must run them.
async fn assert_wakes(jobs: i64, enqueue: impl AsyncFn(&Fixture)) {
    let fixture = Fixture::new().await;
    let _worker = listening_worker(&fixture).await;
    for round in 1..=ROUNDS {
        enqueue(&fixture).await;
        fixture.count_becomes(round * jobs, Succeeded).await;
    }
}

#[tokio::test]
async fn an_enqueue_wakes_a_worker() {
    assert_wakes(1, async |fixture| _ = fixture.client.enqueue(&Keyed("tab\tbed".into())).await.unwrap()).await;
}

#[tokio::test]
async fn an_enqueue_from_sql_wakes_a_worker() {
    assert_wakes(1, async |fixture| _ = enqueue_from_sql(fixture, "'plain', 'null', 'default', null").await).await;
}

#[tokio::test]
async fn a_bulk_enqueue_wakes_a_worker_for_more_jobs_than_it_has_slots() {
    assert_wakes(50, async |fixture| _ = fixture.client.enqueue_many((0..50).map(|_| Plain)).await.unwrap()).await;
}

#[tokio::test]
async fn the_commit_of_a_callers_transaction_wakes_a_worker() {
    assert_wakes(1, async |fixture| {
        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        fixture.client.enqueue(&Plain).on(&transaction).await.unwrap();
        transaction.commit().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn no_job_of_a_burst_is_left_behind() {
    assert_wakes(40, async |fixture| {
        let producer = async |group: u8| {
            for _ in 0..10 {
                fixture.client.enqueue(&Keyed(group.to_string())).await.unwrap();
            }
        };
        futures::future::join_all((0..4).map(producer)).await;
    })
    .await;
}

#[tokio::test]
async fn a_job_that_follows_a_notified_one_closely_and_commits_late_still_wakes_a_worker() {
    let fixture = Fixture::new().await;
    let _worker = listening_worker(&fixture).await;
    let slow = "create function evenkeel.slow() returns trigger language plpgsql as
            'begin perform pg_sleep(0.2); return new; end';
        create trigger slow before insert on evenkeel._ready
            for each row when (new.kind = 'keyed') execute function evenkeel.slow()";
    fixture.execute(slow).await;
    for round in 1..=ROUNDS {
        let (quick, late) = (fixture.client.enqueue(&Plain), fixture.client.enqueue(&Keyed("late".into())));
        futures::try_join!(quick.into_future(), late.into_future()).unwrap();
        fixture.count_becomes(round * 2, Succeeded).await;
    }
}

#[tokio::test]
async fn a_delayed_job_wakes_a_worker_when_it_is_due() {
    assert_wakes(2, async |fixture| {
        fixture.client.enqueue(&Plain).delay(SOON * 2).await.unwrap();
        fixture.client.enqueue(&Plain).delay(SOON).await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_job_whose_transaction_outlasts_its_delay_wakes_a_worker() {
    assert_wakes(1, async |fixture| {
        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        fixture.client.enqueue(&Plain).delay(SOON).on(&transaction).await.unwrap();
        transaction.batch_execute("select pg_sleep(0.1)").await.unwrap();
        transaction.commit().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn retries_wake_a_worker_whether_they_come_by_backoff_or_by_hand() {
    let fixture = Fixture::new().await;
    let _worker = listening_worker(&fixture).await;
    let id = fixture.client.enqueue(&Thrice).await.unwrap();
    assert_eq!(fixture.job_becomes(id, Dead).await.failures().len(), 3);

    let id = fixture.client.enqueue(&Thrice).max_attempts(1).await.unwrap();
    for round in 1..=ROUNDS {
        assert_eq!(fixture.job_becomes(id, Dead).await.failures().len() as i64, round);
        assert!(fixture.client.job(id).retry().await.unwrap());
    }
}

#[tokio::test]
async fn polling_alone_finds_new_jobs_delayed_ones_and_retries() {
    let fixture = Fixture::new().await;
    let worker = worker(&fixture).listen(false).poll_interval(SOON);
    let _worker = worker.handler(|_: Plain| async {}).handler(fail_three_ways).start().await.unwrap();
    for delay in [Duration::ZERO, SOON, Duration::ZERO] {
        fixture.job_becomes(fixture.client.enqueue(&Plain).delay(delay).await.unwrap(), Succeeded).await;
    }
    let id = fixture.client.enqueue(&Thrice).max_attempts(2).await.unwrap();
    assert_eq!(fixture.job_becomes(id, Dead).await.attempt(), 2);
}

#[tokio::test]
async fn a_producer_that_is_told_not_to_notify_sends_nothing() {
    let fixture = Fixture::new().await;
    let (listener, mut driver) = tokio_postgres::connect(&fixture.url, tokio_postgres::NoTls).await.unwrap();
    let first_heard = tokio::spawn(async move { std::future::poll_fn(|cx| driver.poll_message(cx)).await });
    let channel: String = fixture.value("select evenkeel._channel()").await;
    listener.batch_execute(&format!("listen {channel}")).await.unwrap();

    let quiet = Client::builder().url(&fixture.url).schema(fixture.client.schema()).notify(false).build().unwrap();
    quiet.enqueue(&Plain).await.unwrap();
    quiet.enqueue(&Plain).delay(SOON).await.unwrap();
    quiet.enqueue_many([Plain, Plain]).await.unwrap();
    enqueue_from_sql(&fixture, "'plain', 'null', 'default', null, notify => false").await;
    fixture.execute(&format!("notify {channel}, 'the end'")).await;

    match first_heard.await.unwrap().unwrap().unwrap() {
        tokio_postgres::AsyncMessage::Notification(heard) => assert_eq!(heard.payload(), "the end"),
        other => panic!("heard {other:?}"),
    }
}
