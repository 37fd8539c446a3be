//! The largest ids, attempts and times are right, capped or refused.

use std::time::{Duration, SystemTime};

use evenkeel::{
    Cancellation, Context, Job,
    JobState::{Dead, Scheduled, Succeeded},
    Kind, Outcome,
};
use evenkeel_tests::{Fixture, HOUR, scene::worker};
use serde::{Deserialize, Serialize};

use crate::jobs::common::{Plain, Thrice, assert_invalid, between, errors};

const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

#[tokio::test]
async fn ids_and_claim_tokens_past_32_and_53_bits_are_exact() {
    let fixture = Fixture::new().await;
    let fail_once = |_: Plain, ctx: Context| async move {
        match ctx.attempt() {
            1 => Outcome::retry_after(Duration::from_millis(1), "once"),
            _ => Outcome::output(&(ctx.id(), ctx.claim_token())),
        }
    };
    let _worker = worker(&fixture).handler(fail_once).start().await.unwrap();
    for last in [1 << 31, 1 << 53, i64::MAX - 1000] {
        fixture
            .execute(&format!("select setval('evenkeel._job_id', {last}), setval('evenkeel._claim_token', {last})"))
            .await;
        let id = fixture.client.enqueue(&Plain).delay(HOUR).await.unwrap();
        assert_eq!(i64::from(id), last + 1);
        assert_eq!(fixture.client.job(id).cancel().await.unwrap(), Cancellation::Cancelled);
        assert!(fixture.client.job(id).retry().await.unwrap());
        let job = fixture.job_becomes(id, Succeeded).await;
        let (seen_id, token): (i64, i64) = job.output().unwrap().unwrap();
        assert_eq!((seen_id, errors(&job)), (last + 1, vec![(1, "once")]));
        assert!(token > last);
    }
}

#[tokio::test]
async fn attempt_100000_backs_off_for_an_hour_at_most_and_the_millionth_is_the_last() {
    let fixture = Fixture::new().await;
    let mut ids = Vec::new();
    for used in [99_999, 999_999] {
        let id = fixture.client.enqueue(&Plain).max_attempts(1_000_000).await.unwrap();
        fixture.execute(&format!("update evenkeel._ready set attempt = {used} where id = {id}")).await;
        ids.push(id);
    }
    let fail = |_: Plain, ctx: Context| async move { Outcome::fail(ctx.attempt().to_string()) };
    let _worker = worker(&fixture).handler(fail).start().await.unwrap();
    let job = fixture.job_becomes(ids[0], Scheduled).await;
    assert_eq!(errors(&job), [(100_000, "100000")]);
    assert!((HOUR / 2..=HOUR).contains(&between(job.failures()[0].failed_at(), job.run_at())));
    assert_eq!(errors(&fixture.job_becomes(ids[1], Dead).await), [(1_000_000, "1000000")]);
}

#[tokio::test]
async fn the_longest_delay_retry_and_snooze_are_capped_at_a_century() {
    let fixture = Fixture::new().await;
    let worker = worker(&fixture)
        .handler(|_: Plain| async { Outcome::snooze(Duration::MAX) })
        .handler(|_: Thrice| async { Outcome::retry_after(Duration::MAX, "not in our time") });
    let worker = worker.start().await.unwrap();
    let client = &fixture.client;
    for job in [client.enqueue(&Plain).delay(Duration::MAX), client.enqueue(&Plain), client.enqueue(&Thrice)] {
        let job = fixture.job_becomes(job.await.unwrap(), Scheduled).await;
        assert!((CENTURY..CENTURY + HOUR).contains(&between(job.created_at(), job.run_at())));
    }
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn the_longest_timeout_lease_and_shutdown_deadline_work() {
    #[derive(Serialize, Deserialize)]
    struct Patient;

    impl Job for Patient {
        const KIND: Kind = Kind::new("patient").with_timeout(Some(Duration::MAX));
    }

    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Patient).await.unwrap();
    let fetched = fixture.client.queue("default").fetch(1).lease(Duration::MAX).await.unwrap();
    assert!(matches!(fetched, evenkeel::Fetched::Jobs(jobs) if jobs[0].id() == id));

    let pause = |_: Patient| tokio::time::sleep(Duration::from_millis(10));
    let worker = worker(&fixture).handler(pause).shutdown_deadline(Duration::MAX).start().await.unwrap();
    for job in [fixture.client.enqueue(&Patient), fixture.client.enqueue(&Patient).timeout(Duration::MAX)] {
        assert_eq!(fixture.job_becomes(job.await.unwrap(), Succeeded).await.attempt(), 1);
    }
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn the_year_9999_is_kept_exactly_and_a_later_one_is_refused() {
    let fixture = Fixture::new().await;
    let year_10000 = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_800);
    for time in [year_10000, year_10000 + CENTURY * 1_000_000] {
        assert_invalid(fixture.client.enqueue(&Plain).run_at(time).await, &["after the year 9999"]);
    }
    let last_moment = year_10000 - Duration::from_micros(1);
    let id = fixture.client.enqueue(&Plain).run_at(last_moment).await.unwrap();
    assert_eq!(fixture.job(id).await.run_at(), last_moment);

    // That job is the next one due whenever the worker looks.
    let worker = worker(&fixture).handler(|_: Plain| async {}).start().await.unwrap();
    for _ in 0..2 {
        let soon = fixture.client.enqueue(&Plain).delay(Duration::from_millis(20)).await.unwrap();
        fixture.job_becomes(soon, Succeeded).await;
    }
    worker.shutdown().await.unwrap();
}
