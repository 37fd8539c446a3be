//! Whatever a handler returns is recorded, and holds up no other job.

use std::{collections::BTreeMap, fmt};

use evenkeel::{
    Job,
    JobState::{Dead, Succeeded},
    Outcome, Shared,
    observe::JobInfo,
};
use evenkeel_tests::{Fixture, scene::worker};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Barrier;

use crate::jobs::common::{MIB, Plain, assert_says, fetch, nested};

#[derive(Debug, Clone, Copy, Serialize, Deserialize, Job)]
#[job(kind = "awkward", max_attempts = 1)]
enum Awkward {
    Harmless,
    NulError,
    HugeError,
    EmptyError,
    EndlessCauses,
    PanickingError,
    NulPanic,
    HugePanic,
    NulOutput,
    HugeOutput,
    DeepOutput,
    UnwritableOutput,
}

#[derive(Debug)]
struct OwnCause;

impl fmt::Display for OwnCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("round and round")
    }
}

impl std::error::Error for OwnCause {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self)
    }
}

#[derive(Debug)]
struct Unspeakable;

impl fmt::Display for Unspeakable {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("lost for words")
    }
}

impl std::error::Error for Unspeakable {}

/// Three bytes each, so that a cut at a power of two falls inside a character.
fn huge() -> String {
    "€".repeat(MIB)
}

async fn awkward(job: Awkward, all_running: Shared<Barrier>) -> Outcome {
    all_running.wait().await;
    match job {
        Awkward::Harmless => Outcome::output("fine"),
        Awkward::NulError => Outcome::fail("a\0b"),
        Awkward::HugeError => Outcome::give_up(huge()),
        Awkward::EmptyError => Outcome::fail(""),
        Awkward::EndlessCauses => Outcome::fail(OwnCause),
        Awkward::PanickingError => Outcome::fail(Unspeakable),
        // Unlike `panic!`, this prints nothing.
        Awkward::NulPanic => std::panic::resume_unwind(Box::new("a\0b")),
        Awkward::HugePanic => std::panic::resume_unwind(Box::new(huge())),
        Awkward::NulOutput => Outcome::output("a\0b"),
        Awkward::HugeOutput => Outcome::output(&huge()),
        Awkward::DeepOutput => Outcome::output(&nested(65)),
        Awkward::UnwritableOutput => Outcome::output(&BTreeMap::from([((1, 2), 3)])),
    }
}

/// Ends the jobs at the same moment as two harmless ones, so that one call reports them all.
async fn end_together<const N: usize>(jobs: [Awkward; N], state: evenkeel::JobState) -> [JobInfo; N] {
    let fixture = Fixture::new().await;
    let all = [&[Awkward::Harmless][..], &jobs, &[Awkward::Harmless]].concat();
    let ids = fixture.client.enqueue_many(all).await.unwrap();
    let _worker = worker(&fixture).handler(awkward).share(Barrier::new(N + 2)).start().await.unwrap();
    for id in [ids[0], ids[N + 1]] {
        assert_eq!(fixture.job_becomes(id, Succeeded).await.output().unwrap(), Some("fine"));
    }
    let ended = futures::future::join_all(ids[1..=N].iter().map(|&id| fixture.job_becomes(id, state)));
    ended.await.try_into().unwrap()
}

fn error(job: &JobInfo) -> &str {
    job.failures()[0].error()
}

#[tokio::test]
async fn nul_in_an_error_or_a_panic_is_replaced() {
    let [failed, panicked] = end_together([Awkward::NulError, Awkward::NulPanic], Dead).await;
    assert_eq!(error(&failed), "a\u{FFFD}b");
    assert_eq!(error(&panicked), "the handler panicked: a\u{FFFD}b");
}

#[tokio::test]
async fn megabytes_in_an_error_or_a_panic_are_cut() {
    for job in end_together([Awkward::HugeError, Awkward::HugePanic], Dead).await {
        assert_says(error(&job), &["€€€… (cut from 31457"]);
        assert!((16_000..17_000).contains(&error(&job).len()));
    }
}

#[tokio::test]
async fn an_error_that_misbehaves_is_recorded_all_the_same() {
    let jobs = end_together([Awkward::EmptyError, Awkward::EndlessCauses, Awkward::PanickingError], Dead).await;
    assert_eq!(jobs.each_ref().map(error), ["", "round and round", "the handler panicked: lost for words"]);
}

#[tokio::test]
async fn an_output_that_cannot_be_stored_is_an_error_for_its_readers_and_the_job_succeeds() {
    let jobs = [Awkward::NulOutput, Awkward::HugeOutput, Awkward::DeepOutput, Awkward::UnwritableOutput];
    let reasons = ["NUL", "1048576 bytes", "64 levels", "cannot be written as JSON"];
    for (job, reason) in end_together(jobs, Succeeded).await.iter().zip(reasons) {
        let error = job.output::<Value>().unwrap_err();
        assert_eq!((error.kind(), job.attempt()), (evenkeel::ErrorKind::OutputOmitted, 1));
        assert_says(&error.to_string(), &["the output", reason]);
        assert_says(job.output_error().unwrap(), &[reason]);
    }
}

#[tokio::test]
async fn a_fetched_jobs_error_is_cleaned_before_it_can_abort_the_callers_transaction() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Plain).max_attempts(1).await.unwrap();
    let fetched = fetch(&fixture, 1).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fetched[0].fail(format!("a\0b{}", huge())).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    assert_says(error(&fixture.job(id).await), &["a\u{FFFD}b€", "(cut from"]);
}
