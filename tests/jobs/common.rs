use std::{
    fmt::Debug,
    time::{Duration, SystemTime},
};

use evenkeel::{Error, ErrorKind, Fetched, FetchedJob, Job, JobId, observe::JobInfo};
use evenkeel_tests::Fixture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) const MIB: usize = 1024 * 1024;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "plain")]
pub(crate) struct Plain;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "thrice", max_attempts = 3)]
pub(crate) struct Thrice;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "keyed")]
pub(crate) struct Keyed(#[job(group)] pub(crate) String);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "echo")]
pub(crate) struct Echo(pub(crate) Value);

pub(crate) async fn echo(job: Echo) -> anyhow::Result<Value> {
    Ok(job.0)
}

pub(crate) async fn stored_jobs(fixture: &Fixture) -> i64 {
    fixture.value("select count(*) from evenkeel.jobs").await
}

/// Fetches from the default queue, which must have a job that can start.
pub(crate) async fn fetch(fixture: &Fixture, jobs: u32) -> Vec<FetchedJob> {
    match fixture.client.queue("default").fetch(jobs).await.unwrap() {
        Fetched::Jobs(jobs) => jobs,
        other => panic!("the fetch answered {other:?}"),
    }
}

pub(crate) async fn enqueue_from_sql(fixture: &Fixture, arguments: &str) -> JobId {
    fixture.value::<i64>(&format!("select evenkeel.enqueue({arguments})")).await.into()
}

pub(crate) fn errors(job: &JobInfo) -> Vec<(u32, &str)> {
    job.failures().iter().map(|failure| (failure.attempt(), failure.error())).collect()
}

pub(crate) fn between(earlier: SystemTime, later: SystemTime) -> Duration {
    later.duration_since(earlier).unwrap()
}

/// A number inside this many arrays.
pub(crate) fn nested(levels: usize) -> Value {
    (0..levels).fold(Value::from(1), |inner, _| Value::Array(vec![inner]))
}

#[track_caller]
pub(crate) fn assert_error<T: Debug>(result: Result<T, Error>, kind: ErrorKind, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert_says(&error.to_string(), phrases);
}

#[track_caller]
pub(crate) fn assert_invalid<T: Debug>(result: Result<T, Error>, phrases: &[&str]) {
    assert_error(result, ErrorKind::Invalid, phrases);
}

#[track_caller]
pub(crate) fn assert_says(message: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(message.contains(phrase), "{phrase:?} is not in: {message:.500}");
    }
}
