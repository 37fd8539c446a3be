//! What becomes of a job whose attempt does not succeed.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use anyhow::{Context as _, anyhow};
use evenkeel::{
    Cancellation, Context,
    JobState::{Dead, Ready, Scheduled, Succeeded},
    Outcome, Shared,
    observe::JobInfo,
};
use evenkeel_tests::{Fixture, HOUR, scene::worker};

use crate::jobs::common::{Keyed, Plain, Thrice, between, errors, fetch};

fn wait_after_failure(job: &JobInfo) -> Duration {
    between(job.failures().last().unwrap().failed_at(), job.run_at())
}

#[tokio::test]
async fn a_failed_job_runs_again_after_a_backoff_and_keeps_its_error() {
    let fixture = Fixture::new().await;
    let flaky = |_: Plain, ctx: Context| async move {
        if ctx.attempt() == 1 { Err(anyhow!("disk full")).context("cannot save") } else { Ok(()) }
    };
    let _worker = worker(&fixture).handler(flaky).start().await.unwrap();
    let job = fixture.job_becomes(fixture.client.enqueue(&Plain).await.unwrap(), Succeeded).await;
    assert_eq!((job.attempt(), errors(&job)), (2, vec![(1, "cannot save: disk full")]));
    assert!(between(job.failures()[0].failed_at(), job.started_at().unwrap()) >= Duration::from_millis(500));
}

#[tokio::test]
async fn the_backoff_doubles_with_jitter_up_to_an_hour() {
    let fixture = Fixture::new().await;
    for (attempt, longest) in [(1, 1), (2, 2), (3, 4), (12, 2048), (13, 3600), (19, 3600)] {
        fixture.client.enqueue_many((0..8).map(|_| Plain)).await.unwrap();
        fixture.execute(&format!("update evenkeel._ready set attempt = {attempt} - 1")).await;
        let (longest, mut waits) = (Duration::from_secs(longest), HashSet::new());
        for fetched in fetch(&fixture, 8).await {
            fetched.fail("no").await.unwrap();
            waits.insert(wait_after_failure(&fixture.job(fetched.id()).await));
            fixture.client.job(fetched.id()).cancel().await.unwrap();
        }
        assert!(waits.iter().all(|wait| (longest / 2..=longest).contains(wait)), "attempt {attempt}: {waits:?}");
        assert!(waits.len() > 1, "attempt {attempt} has no jitter");
    }
}

#[tokio::test]
async fn retry_after_replaces_the_backoff_and_uses_an_attempt() {
    let fixture = Fixture::new().await;
    let throttled = |_: Plain| async { Outcome::retry_after(HOUR * 5, "throttled") };
    let _worker = worker(&fixture).handler(throttled).start().await.unwrap();
    let job = fixture.job_becomes(fixture.client.enqueue(&Plain).await.unwrap(), Scheduled).await;
    assert_eq!((job.attempt(), errors(&job), wait_after_failure(&job)), (1, vec![(1, "throttled")], HOUR * 5));

    let on_its_last_attempt = fixture.client.enqueue(&Plain).max_attempts(1).await.unwrap();
    fixture.job_becomes(on_its_last_attempt, Dead).await;
}

#[tokio::test]
async fn giving_up_kills_a_job_that_has_attempts_left() {
    let fixture = Fixture::new().await;
    let hopeless = |_: Plain| async { anyhow::Ok(Outcome::give_up("no such account")) };
    let _worker = worker(&fixture).handler(hopeless).start().await.unwrap();
    let job = fixture.job_becomes(fixture.client.enqueue(&Plain).await.unwrap(), Dead).await;
    assert_eq!((job.attempt(), errors(&job)), (1, vec![(1, "no such account")]));
}

#[tokio::test]
async fn a_snooze_waits_and_uses_no_attempt_even_on_the_last() {
    const NAP: Duration = Duration::from_millis(50);
    let fixture = Fixture::new().await;
    let sleepy = |_: Plain, runs: Shared<AtomicU32>| async move {
        match runs.fetch_add(1, Ordering::Relaxed) {
            0 => Outcome::snooze(Duration::ZERO),
            1..=3 => Outcome::snooze(NAP),
            earlier_runs => Outcome::output(&earlier_runs),
        }
    };
    let _worker = worker(&fixture).handler(sleepy).share(AtomicU32::new(0)).start().await.unwrap();
    let job = fixture.job_becomes(fixture.client.enqueue(&Plain).max_attempts(1).await.unwrap(), Succeeded).await;
    assert_eq!((job.attempt(), errors(&job), job.output().unwrap()), (1, vec![], Some(4)));
    assert!(between(job.created_at(), job.started_at().unwrap()) >= NAP * 3);
}

#[tokio::test]
async fn a_panic_fails_one_attempt_and_frees_the_slot() {
    async fn panicky(job: Keyed, ctx: Context) {
        match job.0.as_str() {
            "literal" => panic!("oh no"),
            "formatted" => panic!("oh {}", job.0),
            "number" => std::panic::panic_any(7),
            "blocking" => ctx.spawn_blocking(|| panic!("on a thread")).await.unwrap_or(()),
            _ => {}
        }
    }
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).slots(1).handler(panicky).start().await.unwrap();
    for (how, message) in [
        ("literal", "oh no"),
        ("formatted", "oh formatted"),
        ("number", "its payload is not text"),
        ("blocking", "on a thread"),
    ] {
        let id = fixture.client.enqueue(&Keyed(how.into())).max_attempts(1).await.unwrap();
        assert_eq!(errors(&fixture.job_becomes(id, Dead).await), [(1, &*format!("the handler panicked: {message}"))]);
    }
    fixture.job_becomes(fixture.client.enqueue(&Keyed("calm".into())).await.unwrap(), Succeeded).await;
}

#[tokio::test]
async fn a_dead_job_has_the_error_of_each_attempt_and_a_retry_gives_it_all_attempts_again() {
    let fixture = Fixture::new().await;
    let fail = |_: Thrice, runs: Shared<AtomicU32>| async move {
        Outcome::retry_after(Duration::ZERO, format!("run {}", runs.fetch_add(1, Ordering::Relaxed)))
    };
    let _worker = worker(&fixture).handler(fail).share(AtomicU32::new(1)).start().await.unwrap();
    let all = [(1, "run 1"), (2, "run 2"), (3, "run 3"), (1, "run 4"), (2, "run 5"), (3, "run 6")];
    let id = fixture.client.enqueue(&Thrice).await.unwrap();
    let job = fixture.job_becomes(id, Dead).await;
    assert_eq!((job.attempt(), &errors(&job)[..]), (3, &all[..3]));
    assert_eq!(job.finished_at(), Some(job.failures()[2].failed_at()));

    assert!(fixture.client.job(id).retry().await.unwrap());
    assert_eq!(errors(&fixture.job_becomes(id, Dead).await), all);
}

#[tokio::test]
async fn retrying_a_cancelled_job_makes_it_ready_with_its_group_and_priority() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Keyed("acme".into())).priority(4).delay(HOUR).await.unwrap();
    assert_eq!(fixture.client.job(id).cancel().await.unwrap(), Cancellation::Cancelled);
    assert!(fixture.client.job(id).retry().await.unwrap());
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.group(), job.priority(), job.finished_at()), (Ready, Some("acme"), 4, None));
    assert_eq!(fetch(&fixture, 1).await[0].id(), id);
}

#[tokio::test]
async fn retrying_any_other_job_changes_nothing() {
    let fixture = Fixture::new().await;
    let mut ids = fixture.client.enqueue_many([Plain, Plain, Plain]).await.unwrap();
    ids.push(fixture.client.enqueue(&Plain).delay(HOUR).await.unwrap());
    fetch(&fixture, 2).await[0].complete().await.unwrap();
    for id in ids.into_iter().chain([i64::MAX.into()]) {
        assert!(!fixture.client.job(id).retry().await.unwrap());
    }
    let states: Vec<String> = fixture.value("select array_agg(state order by id) from evenkeel.jobs").await;
    assert_eq!(states, ["succeeded", "running", "ready", "scheduled"]);
}
