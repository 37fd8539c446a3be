//! A node whose clock is an hour off. The test's own process is that node, under `faketime`.

use std::time::{Duration, SystemTime};

use evenkeel::JobState;
use evenkeel_tests::{Act, Event, Fixture, Node, NodeSpec, Other, Work, monotonic};

use crate::faults::kit::*;

const DELAY: Duration = Duration::from_secs(1);

#[tokio::test]
async fn a_clock_that_is_an_hour_fast_changes_no_lease_or_delay() {
    with_clock_off_by(1).await;
}

#[tokio::test]
async fn a_clock_that_is_an_hour_slow_changes_no_lease_or_delay() {
    with_clock_off_by(-1).await;
}

async fn with_clock_off_by(hours: i32) {
    if !is_own_process_under(&["faketime", "-m", "--exclude-monotonic", "-f", &format!("{hours:+}h")]).await {
        return;
    }
    let fixture = Fixture::new().await;
    let seconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs_f64();
    let offset = seconds(SystemTime::now()) - seconds(fixture.value("select clock_timestamp()").await);
    assert_eq!((offset / HOUR.as_secs_f64()).round(), f64::from(hours), "the clock is off by {offset} s");

    let _skewed = roomy(&fixture).builder().start().await.unwrap();
    let mut command = NodeSpec { kinds: vec!["other".into()], ..roomy(&fixture) }.command();
    command.env_remove("LD_PRELOAD").env_remove("DYLD_INSERT_LIBRARIES");
    let mut punctual = Node::spawn(command);
    let ours = start(&fixture, "acme", until("done")).await;
    let theirs = fixture.client.enqueue(&Other(None, until("never"))).await.unwrap();
    recorded(&fixture, theirs, 1, Event::Started).await;

    let enqueued_at = monotonic();
    let delayed = fixture.client.enqueue(&Work::of("globex", Act::Nothing)).delay(DELAY).await.unwrap();
    leases_pass(&fixture, 1).await;
    assert!(recorded(&fixture, delayed, 1, Event::Started).await.at >= enqueued_at + DELAY);

    // Neither has taken the other's job, and a real death is still noticed.
    let too_long = "select count(*) from evenkeel._worker where expires_at > clock_timestamp() + lease";
    assert_eq!(fixture.value::<i64>(too_long).await, 0);
    assert!(fixture.job(theirs).await.failures().is_empty());
    punctual.kill().await;
    fixture.job_becomes(theirs, JobState::Ready).await;
    fixture.journal.open("done");
    succeeds_in_one_run(&fixture, ours).await;
}
