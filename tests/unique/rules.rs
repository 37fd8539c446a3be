//! Who holds a key, and for how long.

use std::time::{Duration, SystemTime};

use evenkeel::{Job, JobState, NewJob, Outcome, Unique};
use evenkeel_tests::{Fixture, HOUR, eventually};
use serde::{Deserialize, Serialize};

use crate::unique::common::{INSTANT, Note, add, keyed, note, rows, start, text};

#[tokio::test]
async fn a_duplicate_gets_the_holders_id_and_changes_nothing() {
    let fixture = Fixture::new().await;
    for (key, delay, state) in [("now", Duration::ZERO, JobState::Ready), ("later", HOUR, JobState::Scheduled)] {
        let first = fixture.client.enqueue(&Note(1)).unique_key(key).delay(delay).detailed().await.unwrap();
        let second = fixture.client.enqueue(&Note(2)).unique_key(key).priority(9).detailed().await.unwrap();
        assert_eq!((first.is_duplicate(), second.is_duplicate(), second.id()), (false, true, first.id()));
        assert_eq!(fixture.client.enqueue(&Note(3)).unique_key(key).await.unwrap(), first.id());
        let job = fixture.job(first.id()).await;
        assert_eq!((job.state(), job.priority(), text(&fixture, job.id()).await), (state, 0, 1));
    }
    assert_eq!(rows(&fixture, "jobs").await, 2);
}

#[tokio::test]
async fn keys_are_compared_exactly_within_a_kind_and_a_group() {
    let fixture = Fixture::new().await;
    let longest = "é".repeat(256);
    let jobs = [
        keyed("ab"),
        keyed("AB"),
        keyed("ab "),
        keyed("ab").group("a"),
        keyed("b").group("aa"),
        keyed("'); --\\\"{,}").group("a"),
        keyed(&longest).group(&longest),
        NewJob::from_json("not", "default", "0").group("e").unique_key("ab"),
    ];
    for is_duplicate in [false, true] {
        for job in &jobs {
            assert_eq!(add(&fixture, job.clone()).await.is_duplicate(), is_duplicate, "{job:?}");
        }
    }
}

#[tokio::test]
async fn a_field_gives_the_key_and_none_is_no_key() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync", unique_until = "finished")]
    struct Account(#[job(unique_key)] Option<u64>);

    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many([Some(7), None, None, Some(7)].map(Account)).await.unwrap();
    assert_eq!((ids[3], rows(&fixture, "jobs").await), (ids[0], 3));
    assert_eq!(start(&fixture).await.id(), ids[0]);
    let from_sql: i64 = fixture.value("select evenkeel.enqueue('sync', '7', 'default', null, unique_key => '7')").await;
    assert_eq!(from_sql, i64::from(ids[0]));
}

#[tokio::test]
async fn a_job_that_has_started_passes_its_key_on_and_does_not_take_it_with_it() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key")).await;
    let running = start(&fixture).await;
    let second = add(&fixture, keyed("key")).await;
    assert!(!second.is_duplicate());
    running.complete().await.unwrap();
    assert_eq!(add(&fixture, keyed("key")).await.id(), second.id());

    start(&fixture).await.finish(Outcome::retry_after(HOUR, "not now")).await.unwrap();
    assert!(!add(&fixture, keyed("key")).await.is_duplicate(), "a backoff would hold up the new job");
}

#[tokio::test]
async fn a_key_until_finished_is_held_through_attempts_and_freed_by_any_end() {
    let fixture = Fixture::new().await;
    let job = || note("key", Unique::until_finished(), 0);
    for end in [Outcome::success(), Outcome::give_up("no")] {
        let first = add(&fixture, job()).await;
        assert!(!first.is_duplicate());
        let running = start(&fixture).await;
        assert_eq!(add(&fixture, job()).await.id(), first.id());
        running.finish(Outcome::retry_after(Duration::ZERO, "again")).await.unwrap();
        assert_eq!(add(&fixture, keyed("key")).await.id(), first.id(), "the holder's rule decides");
        start(&fixture).await.finish(end).await.unwrap();
    }
    let cancelled = add(&fixture, job()).await.id();
    fixture.client.job(cancelled).cancel().await.unwrap();
    let newer = add(&fixture, job()).await;
    assert!(!newer.is_duplicate());

    assert!(fixture.client.job(cancelled).retry().await.unwrap());
    assert_eq!(add(&fixture, job()).await.id(), newer.id());
}

#[tokio::test]
async fn a_key_for_a_period_outlives_its_job_and_not_the_period() {
    let fixture = Fixture::new().await;
    let hourly = || note("hourly", Unique::for_period(HOUR), 0);
    let first = add(&fixture, hourly()).await;
    start(&fixture).await.complete().await.unwrap();
    fixture.execute("update evenkeel._finished set finished_at = now() - interval '1 year'").await;
    assert_eq!(fixture.client.purge().await.unwrap(), 1);
    assert_eq!(add(&fixture, hourly()).await.id(), first.id());

    let brief = || note("brief", Unique::for_period(INSTANT), 0);
    add(&fixture, brief()).await;
    eventually("the period ends", async || !add(&fixture, brief()).await.is_duplicate()).await;
    assert_eq!(fixture.count(JobState::Ready).await, 2);
}

#[tokio::test]
async fn a_job_that_is_past_its_deadline_absorbs_nothing() {
    let fixture = Fixture::new().await;
    add(&fixture, keyed("key").deadline(SystemTime::now() - HOUR)).await;
    assert!(!add(&fixture, keyed("key")).await.is_duplicate());
}
