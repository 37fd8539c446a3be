//! Whose timeout holds, and what a handler sees of it.

use std::{future::pending, sync::OnceLock, time::Duration};

use evenkeel::{
    Context, Job,
    JobState::{Dead, Succeeded},
    Shared, StopReason,
};
use evenkeel_tests::{Fixture, HOUR, scene::worker};
use serde::{Deserialize, Serialize};

use crate::jobs::common::{Plain, between, enqueue_from_sql, errors};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "hasty", timeout = "50ms", max_attempts = 1)]
struct Hasty;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "endless", timeout = "none", max_attempts = 1)]
struct Endless;

#[tokio::test]
async fn the_kinds_timeout_fails_jobs_from_rust_and_from_sql() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).slots(1).handler(|_: Hasty| pending::<()>()).start().await.unwrap();
    let from_rust = fixture.client.enqueue(&Hasty).await.unwrap();
    for id in [from_rust, enqueue_from_sql(&fixture, "'hasty', 'null', 'default', null").await] {
        let job = fixture.job_becomes(id, Dead).await;
        assert_eq!(errors(&job), [(1, "timed out after 50ms")]);
        assert!(between(job.started_at().unwrap(), job.finished_at().unwrap()) >= Duration::from_millis(50));
    }
}

#[tokio::test]
async fn a_jobs_shorter_timeout_wins_on_every_attempt() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(|_: Plain| pending::<()>()).start().await.unwrap();
    let from_rust = fixture.client.enqueue(&Plain).timeout(Duration::from_millis(20)).max_attempts(2).await.unwrap();
    let from_sql =
        enqueue_from_sql(&fixture, "'plain', 'null', 'default', null, max_attempts => 2, timeout => '20 ms'");
    for id in [from_rust, from_sql.await] {
        let job = fixture.job_becomes(id, Dead).await;
        assert_eq!(errors(&job), [(1, "timed out after 20ms"), (2, "timed out after 20ms")]);
    }
}

#[tokio::test]
async fn a_jobs_longer_timeout_wins() {
    let fixture = Fixture::new().await;
    let slow = |_: Hasty| tokio::time::sleep(Duration::from_millis(200));
    let _worker = worker(&fixture).handler(slow).start().await.unwrap();
    let id = fixture.client.enqueue(&Hasty).timeout(HOUR).await.unwrap();
    assert_eq!(errors(&fixture.job_becomes(id, Succeeded).await), []);
}

#[tokio::test]
async fn a_kind_without_a_timeout_runs_on_unless_its_job_has_one() {
    assert_eq!((Endless::KIND.timeout(), Plain::KIND.timeout()), (None, Some(HOUR / 4)));
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(|_: Endless| pending::<()>()).start().await.unwrap();
    let unbounded = fixture.client.enqueue(&Endless).await.unwrap();
    fixture.job_becomes(unbounded, evenkeel::JobState::Running).await;
    let bounded = fixture.client.enqueue(&Endless).timeout(Duration::from_millis(200)).await.unwrap();
    assert_eq!(errors(&fixture.job_becomes(bounded, Dead).await), [(1, "timed out after 200ms")]);
    assert_eq!(fixture.job(unbounded).await.state(), evenkeel::JobState::Running);
}

#[tokio::test]
async fn a_handler_that_watches_learns_of_its_timeout_and_cannot_turn_it_into_a_success() {
    type Seen = std::sync::Arc<OnceLock<StopReason>>;
    let (fixture, seen) = (Fixture::new().await, Seen::default());
    let watchful = |_: Hasty, ctx: Context, seen: Shared<Seen>| async move { seen.set(ctx.cancelled().await).unwrap() };
    let _worker = worker(&fixture).handler(watchful).share(seen.clone()).start().await.unwrap();
    let job = fixture.job_becomes(fixture.client.enqueue(&Hasty).await.unwrap(), Dead).await;
    assert_eq!((errors(&job), seen.get()), (vec![(1, "timed out after 50ms")], Some(&StopReason::TimedOut)));
}
