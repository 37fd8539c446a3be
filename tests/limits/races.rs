//! A claim takes a group out of the order just as something happens that should bring it back.

use std::time::Duration;

use evenkeel_tests::scene::{add, age_running_jobs, assert_empty, awake, ids, queue, set_tick, take, with_equal_jobs};
use evenkeel_tests::{Act, Fixture, Work, eventually};

const FINISH: &str =
    "select evenkeel._finish_attempts(array[id], array[claim], '{succeeded}', null, null) from evenkeel._running";

/// A group whose one place is taken, and which has one more job.
async fn with_a_full_group() -> Fixture {
    let fixture = with_equal_jobs().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    add(&fixture, "acme", 2).await;
    assert_eq!(take(&queue(&fixture), 2).await.len(), 1);
    fixture
}

#[tokio::test]
async fn a_group_does_not_go_to_sleep_on_a_job_whose_quick_end_commits_late() {
    let fixture = with_a_full_group().await;
    let mut connection = fixture.connection().await;
    let ending = connection.transaction().await.unwrap();
    ending.batch_execute(&fixture.sql(FINISH)).await.unwrap();

    // To the claim, the job has now run for long.
    set_tick(&fixture, Duration::from_micros(1)).await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    ending.commit().await.unwrap();
    assert_eq!(take(&queue(&fixture), 1).await.len(), 1);
}

#[tokio::test]
async fn a_job_that_ends_while_its_group_is_being_put_to_sleep_wakes_it() {
    let fixture = with_a_full_group().await;
    age_running_jobs(&fixture).await;
    let mut connection = fixture.connection().await;
    let claim = connection.transaction().await.unwrap();
    assert_empty(queue(&fixture).fetch(1).on(&claim).await.unwrap());
    let backend: i32 = claim.query_one("select pg_backend_pid()", &[]).await.unwrap().get(0);

    tokio::join!(fixture.execute(FINISH), async {
        let waits =
            format!("select exists (select from pg_stat_activity where {backend} = any(pg_blocking_pids(pid)))");
        eventually("the end waits for the claim", async || fixture.value(&waits).await).await;
        claim.commit().await.unwrap();
    });
    assert_eq!(awake(&fixture).await, 0);
    assert_eq!(take(&queue(&fixture), 1).await.len(), 1);
}

#[tokio::test]
async fn an_enqueue_that_commits_as_its_group_is_found_dry_is_not_lost() {
    // A weight takes the group out of the ring, and a single job's account goes without a look for more.
    for (weight, jobs, moment) in [
        (1, 1, "after delete on evenkeel._mail"),
        (1, 1, "before delete on evenkeel._account"),
        (1, 2, "after delete on evenkeel._mail"),
        (1, 2, "after insert on evenkeel._running"),
        (1, 2, "before delete on evenkeel._account"),
        (1, 2, "after delete on evenkeel._account"),
        (2, 2, "after insert on evenkeel._running"),
        (2, 2, "before delete on evenkeel._account"),
    ] {
        let fixture = with_equal_jobs().await;
        let queue = queue(&fixture);
        queue.group("acme").set_weight(weight).await.unwrap();
        let mut connection = fixture.connection().await;
        let stall = format!(
            "create function evenkeel.stall() returns trigger language plpgsql
                as 'begin perform pg_advisory_xact_lock(evenkeel.lock_class(), -100); return null; end';
            create trigger stall {moment} execute function evenkeel.stall()"
        );
        fixture.execute(&stall).await;
        let producer = connection.transaction().await.unwrap();
        producer
            .batch_execute(&fixture.sql("select pg_advisory_xact_lock(evenkeel.lock_class(), -100)"))
            .await
            .unwrap();
        let mut added = vec![fixture.client.enqueue(&Work::of("acme", Act::Nothing)).on(&producer).await.unwrap()];
        added.extend(add(&fixture, "acme", jobs).await);

        let (mut taken, ()) = tokio::join!(take(&queue, 10), async {
            fixture.queue_lock_is_awaited().await;
            producer.commit().await.unwrap();
        });
        taken.extend(take(&queue, 10).await);
        let mut taken = ids(&taken);
        taken.sort();
        assert_eq!(taken, added, "with a weight of {weight}, {moment}");
    }
}
