//! Claims that meet each other, or a locked row.

use std::time::Duration;

use evenkeel::{Fetched, JobId, JobState};
use evenkeel_tests::scene::{
    add, assert_busy, assert_empty, groups, hold_queue, ids, jobs, let_first_polls_pass, queue, running, take, unpolled,
};
use evenkeel_tests::{Act, Fixture, Other, Work, eventually, within_patience};
use futures::future::join_all;

async fn lock_job(fixture: &Fixture, transaction: &deadpool_postgres::Transaction<'_>, id: JobId) {
    let lock = fixture.sql(&format!("select from evenkeel._ready where id = {id} for update"));
    assert_eq!(transaction.execute(&lock, &[]).await.unwrap(), 1);
}

#[tokio::test]
async fn an_uncommitted_claim_makes_others_busy_and_then_leaves_the_group_full() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    add(&fixture, "acme", 3).await;
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(&fixture, &mut connection).await;

    assert_busy(queue(&fixture).fetch(3).await.unwrap());
    transaction.commit().await.unwrap();
    assert_empty(queue(&fixture).fetch(3).await.unwrap());
    assert_eq!(running(&fixture, "acme").await, 1);
}

#[tokio::test]
async fn a_claim_that_waited_counts_the_claim_that_it_waited_for() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    queue.set_group_concurrency(2).await.unwrap();
    let added = add(&fixture, "acme", 5).await;
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(&fixture, &mut connection).await;

    let (taken, ()) = tokio::join!(take(&queue, 5), async {
        fixture.queue_lock_is_awaited().await;
        transaction.commit().await.unwrap();
    });
    assert_eq!(ids(&taken), [added[1]]);
}

#[tokio::test]
async fn a_worker_that_found_the_queue_busy_asks_again_and_keeps_the_limit() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap();
    let _node = unpolled(&fixture).spawn();
    let_first_polls_pass(&fixture).await;
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(&fixture, &mut connection).await;

    let backlog = ["acme", "zeta"].map(|group| Work::of(group, Act::Nothing));
    let free = fixture.client.enqueue_many(backlog).await.unwrap()[1];
    fixture.queue_lock_is_awaited().await;
    // The worker began to wait earlier, so it has been told the same.
    assert_busy(queue(&fixture).fetch(1).await.unwrap());
    transaction.commit().await.unwrap();

    fixture.job_becomes(free, JobState::Succeeded).await;
    assert_eq!(fixture.journal.peak("acme"), 0);
    assert_eq!(running(&fixture, "acme").await, 1);
}

#[tokio::test]
async fn a_queues_first_fetch_makes_others_busy_while_it_is_uncommitted() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 2).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    jobs(queue(&fixture).fetch(1).on(&transaction).await.unwrap());

    assert_busy(queue(&fixture).fetch(1).await.unwrap());
    transaction.commit().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 2).await), [added[1]]);
}

#[tokio::test]
async fn concurrent_fetches_share_no_job_and_each_claim_can_be_completed() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    for _ in 0..10 {
        let added = add(&fixture, "acme", 12).await;
        let taken: Vec<_> = join_all((0..8).map(|_| take(&queue, 2))).await.into_iter().flatten().collect();

        let mut taken_ids = ids(&taken);
        taken_ids.sort();
        assert_eq!(taken_ids, added);
        assert_eq!(fixture.count(JobState::Running).await, 12);
        for job in &taken {
            job.complete().await.unwrap();
        }
    }
    assert_eq!(fixture.count(JobState::Succeeded).await, 120);
}

#[tokio::test]
async fn concurrent_fetches_together_take_exactly_the_limit() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    queue.set_group_concurrency(3).await.unwrap();
    add(&fixture, "acme", 100).await;
    for _ in 0..20 {
        let taken: Vec<_> = join_all((0..8).map(|_| take(&queue, 2))).await.into_iter().flatten().collect();
        assert_eq!(taken.len(), 3);
        for job in &taken {
            job.complete().await.unwrap();
        }
    }
}

#[tokio::test]
async fn callers_that_leave_at_their_first_empty_leave_nothing_behind() {
    let fixture = Fixture::new().await;
    let backlog = (0..200).map(|n| Work((n % 4 > 0).then(|| format!("group {}", n % 7)), Act::Nothing));
    let added = fixture.client.enqueue_many(backlog).await.unwrap();

    let drain = async |at_once: u32| {
        let mut done = Vec::new();
        loop {
            match queue(&fixture).fetch(at_once).await.unwrap() {
                Fetched::Jobs(jobs) => {
                    for job in jobs {
                        job.complete().await.unwrap();
                        done.push(job.id());
                    }
                }
                Fetched::Busy => {}
                Fetched::Empty => {
                    assert_eq!(fixture.count(JobState::Ready).await, 0, "jobs that could be claimed");
                    return done;
                }
            }
        }
    };
    let mut done = within_patience("the drain", join_all([1, 1, 1, 1, 1, 2, 2, 3].map(drain))).await.concat();
    done.sort();
    assert_eq!(done, added);
    assert_eq!(fixture.count(JobState::Succeeded).await, 200);
}

#[tokio::test]
async fn a_locked_job_gives_busy_rather_than_empty() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 1).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock_job(&fixture, &transaction, added[0]).await;

    for at_once in [1, 1, 10] {
        assert_busy(queue(&fixture).fetch(at_once).await.unwrap());
    }
    transaction.rollback().await.unwrap();
    assert_eq!(ids(&jobs(queue(&fixture).fetch(1).await.unwrap())), added);
}

#[tokio::test]
async fn a_locked_job_is_skipped_for_the_next_of_its_group() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 4).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock_job(&fixture, &transaction, added[0]).await;

    assert_eq!(ids(&jobs(queue(&fixture).fetch(1).await.unwrap())), added[1..2]);
    assert_eq!(ids(&jobs(queue(&fixture).fetch(10).await.unwrap())), added[2..]);
    assert_busy(queue(&fixture).fetch(10).await.unwrap());
}

#[tokio::test]
async fn groups_whose_jobs_are_all_locked_do_not_hide_the_groups_behind_them() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    for group in ["a", "b", "c"] {
        lock_job(&fixture, &transaction, add(&fixture, group, 1).await[0]).await;
    }
    add(&fixture, "d", 10).await;

    for served in ["d", "d", "dd", "ddddd"] {
        let fetched = queue(&fixture).fetch(served.len().try_into().unwrap()).await.unwrap();
        assert_eq!(groups(&jobs(fetched)), served);
    }
}

#[tokio::test]
async fn a_locked_job_of_a_full_group_gives_empty() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    let added = add(&fixture, "acme", 2).await;
    assert_eq!(take(&queue(&fixture), 2).await.len(), 1);
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock_job(&fixture, &transaction, added[1]).await;

    assert_empty(queue(&fixture).fetch(1).await.unwrap());
}

#[tokio::test]
async fn a_worker_comes_back_for_a_locked_job_without_a_poll() {
    let fixture = Fixture::new().await;
    let locked = add(&fixture, "acme", 1).await[0];
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    lock_job(&fixture, &transaction, locked).await;
    let _worker = unpolled(&fixture).builder().start().await.unwrap();
    let_first_polls_pass(&fixture).await;

    transaction.rollback().await.unwrap();
    fixture.job_becomes(locked, JobState::Succeeded).await;
}

#[tokio::test]
async fn a_due_job_that_is_locked_gives_busy_rather_than_empty() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(Duration::from_millis(100)).await.unwrap();
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let lock = fixture.sql("select from evenkeel._scheduled for update");
    assert_eq!(transaction.execute(&lock, &[]).await.unwrap(), 1);
    let is_due = "select run_at < clock_timestamp() from evenkeel.jobs";
    eventually("the job is due", async || fixture.value(is_due).await).await;

    assert_busy(queue(&fixture).fetch(1).await.unwrap());
    transaction.rollback().await.unwrap();
    assert_eq!(ids(&jobs(queue(&fixture).fetch(1).await.unwrap())), [id]);
}
