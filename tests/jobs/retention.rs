//! How long finished jobs are kept, and who deletes them.

use std::time::Duration;

use evenkeel::{
    JobState::{Cancelled, Dead, Succeeded},
    Outcome, Queue,
};
use evenkeel_tests::{
    DAY, Fixture, HOUR, eventually,
    scene::{assert_empty, worker},
};

use crate::jobs::common::{Plain, fetch, stored_jobs};

async fn finish_one_of_each(fixture: &Fixture) {
    let ids = fixture.client.enqueue_many([Plain, Plain, Plain]).await.unwrap();
    let fetched = fetch(fixture, 2).await;
    fetched[0].complete().await.unwrap();
    fetched[1].finish(Outcome::give_up("no")).await.unwrap();
    fixture.client.job(ids[2]).cancel().await.unwrap();
}

/// The states that are left after a purge, once all jobs finished this long ago.
async fn kept_after(fixture: &Fixture, age: &str) -> Vec<String> {
    fixture.execute(&format!("update evenkeel._finished set finished_at = now() - interval '{age}'")).await;
    fixture.purge().await;
    fixture.value("select array(select state from evenkeel.jobs order by id)").await
}

async fn declare(fixture: &Fixture, queue: Queue) {
    let worker = worker(fixture).handler(|_: Plain| async {}).queue(queue).start().await.unwrap();
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn by_default_successes_are_kept_for_a_day_and_the_rest_for_thirty() {
    let fixture = Fixture::new().await;
    finish_one_of_each(&fixture).await;
    assert_eq!(kept_after(&fixture, "23 hours").await, ["succeeded", "dead", "cancelled"]);
    assert_eq!(kept_after(&fixture, "25 hours").await, ["dead", "cancelled"]);
    assert_eq!(kept_after(&fixture, "29 days").await, ["dead", "cancelled"]);
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel.failures").await, 1);
    assert_eq!(kept_after(&fixture, "31 days").await, [""; 0]);
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel.failures").await, 0);
}

#[tokio::test]
async fn a_purge_returns_how_many_jobs_it_deleted() {
    let fixture = Fixture::new().await;
    finish_one_of_each(&fixture).await;
    for (age, purged, left) in [("1 hour", 0, 3), ("2 days", 1, 2), ("31 days", 2, 0)] {
        fixture.execute(&format!("update evenkeel._finished set finished_at = now() - interval '{age}'")).await;
        assert_eq!((fixture.client.purge().await.unwrap(), stored_jobs(&fixture).await), (purged, left));
    }
}

#[tokio::test]
async fn each_state_has_its_own_retention() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new("default").keep_dead(HOUR).keep_cancelled(HOUR * 2).keep_succeeded(HOUR * 3)).await;
    finish_one_of_each(&fixture).await;
    assert_eq!(kept_after(&fixture, "30 minutes").await, ["succeeded", "dead", "cancelled"]);
    assert_eq!(kept_after(&fixture, "90 minutes").await, ["succeeded", "cancelled"]);
    assert_eq!(kept_after(&fixture, "150 minutes").await, ["succeeded"]);
    assert_eq!(kept_after(&fixture, "210 minutes").await, [""; 0]);
}

#[tokio::test]
async fn a_retention_that_a_later_worker_leaves_out_stays() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new("default").keep_dead(DAY * 90)).await;
    declare(&fixture, Queue::new("default").keep_succeeded(Duration::MAX)).await;
    declare(&fixture, Queue::new("default").slots(8)).await;
    finish_one_of_each(&fixture).await;
    assert_eq!(kept_after(&fixture, "89 days").await, ["succeeded", "dead"]);
    assert_eq!(kept_after(&fixture, "50 years").await, ["succeeded"]);
}

#[tokio::test]
async fn only_a_workers_start_shortens_retention() {
    let fixture = Fixture::new().await;
    finish_one_of_each(&fixture).await;
    let keeping =
        |days| worker(&fixture).handler(|_: Plain| async {}).queue(Queue::new("default").keep_dead(DAY * days));
    let _old = keeping(40).lease(Duration::from_secs(4)).start().await.unwrap();
    keeping(90).start().await.unwrap().shutdown().await.unwrap();
    declare(&fixture, Queue::new("default")).await;

    let lost: i64 = fixture.value("update evenkeel._worker set dead = true returning id").await;
    let is_back = format!("select exists (select from evenkeel._declarer where worker_id <> {lost})");
    eventually("the old worker declares again", async || fixture.value(&is_back).await).await;
    assert_eq!(kept_after(&fixture, "89 days").await, ["dead"]);

    let _new = keeping(40).start().await.unwrap();
    assert_eq!(kept_after(&fixture, "41 days").await, [""; 0]);
}

#[tokio::test]
async fn a_canarys_short_retention_ends_with_it() {
    let fixture = Fixture::new().await;
    finish_one_of_each(&fixture).await;
    let queue = Queue::new("default").keep_dead(DAY * 90);
    let _old = worker(&fixture).handler(|_: Plain| async {}).queue(queue).start().await.unwrap();
    declare(&fixture, Queue::new("default").keep_dead(DAY)).await;
    assert_eq!(kept_after(&fixture, "89 days").await, ["dead"]);
}

#[tokio::test]
async fn retention_holds_while_its_worker_still_waits_for_the_queue() {
    let fixture = Fixture::new().await;
    finish_one_of_each(&fixture).await;
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    assert_empty(fixture.client.queue("default").fetch(1).on(&holder).await.unwrap());

    let declared = declare(&fixture, Queue::new("default").group_concurrency(2).keep_dead(DAY * 90));
    let purged = async {
        fixture.queue_lock_is_awaited().await;
        assert_eq!(kept_after(&fixture, "89 days").await, ["dead"]);
        holder.rollback().await.unwrap();
    };
    tokio::join!(declared, purged);
}

#[tokio::test]
async fn a_purge_spares_unfinished_jobs_and_other_queues() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new("default").keep_cancelled(Duration::ZERO)).await;
    let here = fixture.client.enqueue_many([Plain, Plain, Plain]).await.unwrap();
    fixture.client.enqueue(&Plain).delay(HOUR).await.unwrap();
    let elsewhere = crate::jobs::common::enqueue_from_sql(&fixture, "'plain', 'null', 'other', null").await;
    fetch(&fixture, 1).await;
    for id in [here[2], elsewhere] {
        fixture.client.job(id).cancel().await.unwrap();
    }
    assert_eq!(kept_after(&fixture, "1 hour").await, ["running", "ready", "scheduled", "cancelled"]);
    assert!(fixture.client.job(here[2]).get().await.unwrap().is_none());
}

#[tokio::test]
async fn a_worker_purges_a_history_of_many_batches_without_waiting_for_a_poll() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many((0..4500).map(|_| Plain)).await.unwrap();
    fixture.execute("select evenkeel._change_one('cancel', id) from evenkeel.jobs").await;
    finish_one_of_each(&fixture).await;
    let queue = Queue::new("default").keep_cancelled(Duration::ZERO);
    let _worker = worker(&fixture).handler(|_: Plain| async {}).queue(queue).start().await.unwrap();
    fixture.count_becomes(0, Cancelled).await;
    assert_eq!((fixture.count(Succeeded).await, fixture.count(Dead).await), (1, 1));
}

#[tokio::test]
async fn a_worker_goes_on_purging_however_seldom_it_polls() {
    let fixture = Fixture::new().await;
    let queue = Queue::new("default").keep_succeeded(Duration::from_secs(1));
    let _worker = worker(&fixture).handler(|_: Plain| async {}).queue(queue).start().await.unwrap();
    let job = fixture.client.job(fixture.client.enqueue(&Plain).await.unwrap());
    eventually("the job is purged", async || job.get().await.unwrap().is_none()).await;
}
