//! The span and the events of a job.

use std::{fs, time::Duration};

use evenkeel::{Context, Job, JobState::Dead, Outcome};
use evenkeel_tests::{Fixture, is_own_process};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::deployment::routine::worker;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "logged", queue = "logs", max_attempts = 2)]
struct Logged {
    #[job(group)]
    tenant: String,
    card: String,
}

async fn logged(_: Logged, ctx: Context) -> Outcome {
    tracing::info!("charging");
    ctx.spawn_blocking(|| tracing::info!("signing")).await.unwrap();
    Outcome::retry_after(Duration::ZERO, "declined")
}

#[tokio::test]
async fn a_failed_job_logs_each_attempt_in_a_span_that_names_it_and_never_its_payload() {
    if !is_own_process().await {
        return;
    }
    let file = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().without_time().with_ansi(false).with_writer(file.reopen().unwrap()).init();
    let fixture = Fixture::new().await;
    let worker = worker(&fixture).handler(logged).start().await.unwrap();
    let id = fixture.client.enqueue(&Logged { tenant: "acme".into(), card: "top secret".into() }).await.unwrap();
    fixture.job_becomes(id, Dead).await;
    worker.shutdown().await.unwrap();

    let log = fs::read_to_string(file.path()).unwrap();
    let mut lines: Vec<_> = log.lines().filter(|line| line.contains("kind=\"logged\"")).map(str::trim).collect();
    // A retry may start before the answer to the first attempt's report arrives.
    lines.sort_by_key(|line| line.contains("attempt=2"));
    let expected = [
        ("INFO", 1, "charging"),
        ("INFO", 1, "signing"),
        ("WARN", 1, "the job will be retried"),
        ("INFO", 2, "charging"),
        ("INFO", 2, "signing"),
        ("ERROR", 2, "the job is dead"),
    ];
    assert_eq!(lines.len(), expected.len(), "{lines:#?}");
    for (line, (level, attempt, message)) in lines.into_iter().zip(expected) {
        let span = format!("{level} job{{id={id} kind=\"logged\" queue=\"logs\" group=\"acme\" attempt={attempt}}}");
        assert!(line.starts_with(&span) && line.contains(message), "{line}");
        assert_eq!(line.contains("error=\"declined\""), level != "INFO", "{line}");
    }
    assert!(!log.contains("top secret"));
}
