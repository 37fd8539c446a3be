//! Waiting for a job to finish.

use std::time::{Duration, Instant};

use evenkeel::{Client, Error, ErrorKind, JobId, Outcome, Waited};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, PATIENCE, eventually, within_patience};
use tokio::task::JoinHandle;

use crate::manage::common::*;

fn wait(client: &Client, id: JobId) -> JoinHandle<Result<Waited<u64>, Error>> {
    let job = client.job(id);
    tokio::spawn(async move { job.wait(PATIENCE).await })
}

/// Makes the sequence `looks` count the waiters' queries, and `asked` hold how many jobs the latest named.
async fn count_looks(fixture: &Fixture) {
    let counting = "create sequence evenkeel.looks; create sequence evenkeel.asked;
        alter function evenkeel._read_results rename to endings;
        create function evenkeel._read_results(ids bigint[], most int)
        returns table (id bigint, state text, detail text, output_error text)
        language sql as $$
            select nextval('evenkeel.looks'), setval('evenkeel.asked', cardinality(ids));
            select * from evenkeel.endings(ids, most)
        $$";
    fixture.execute(counting).await;
}

async fn looks(fixture: &Fixture) -> i64 {
    fixture.value("select last_value from evenkeel.looks").await
}

async fn let_a_look_pass(fixture: &Fixture) {
    let before = looks(fixture).await;
    eventually("a whole look", async || looks(fixture).await >= before + 2).await;
}

#[tokio::test]
async fn a_waiter_tells_every_ending_apart() {
    let fixture = Fixture::new().await;
    count_looks(&fixture).await;
    add(&fixture, "acme", 4).await;
    let jobs = take(&fixture, 4).await;
    let waiters: Vec<_> = jobs.iter().map(|job| wait(&fixture.client, job.id())).collect();
    let_a_look_pass(&fixture).await;

    jobs[0].finish(Outcome::output(&u64::MAX)).await.unwrap();
    jobs[1].finish(Outcome::give_up("out of paper")).await.unwrap();
    fixture.client.job(jobs[2].id()).cancel().await.unwrap();
    fixture.client.job(jobs[3].id()).delete().await.unwrap();
    for job in &jobs[2..] {
        job.fail("stopped").await.unwrap();
    }
    let endings =
        [Waited::Succeeded(u64::MAX), Waited::Dead("out of paper".into()), Waited::Cancelled, Waited::NotFound];
    for (waiter, ending) in waiters.into_iter().zip(endings) {
        assert_eq!(waiter.await.unwrap().unwrap(), ending);
    }
}

#[tokio::test]
async fn a_wait_lasts_through_a_retry_and_a_timeout_leaves_the_job_alone() {
    let fixture = Fixture::new().await;
    count_looks(&fixture).await;
    let job = add_fetched(&fixture, "acme").await;
    let waiter = wait(&fixture.client, job.id());
    job.finish(Outcome::retry_after(Duration::ZERO, "once")).await.unwrap();
    let_a_look_pass(&fixture).await;

    let impatient = fixture.client.job(job.id()).wait::<u64>(Duration::from_millis(30)).await.unwrap();
    assert_eq!(impatient, Waited::TimedOut);
    take(&fixture, 1).await[0].finish(Outcome::output(&7)).await.unwrap();
    assert_eq!(waiter.await.unwrap().unwrap(), Waited::Succeeded(7));
}

#[tokio::test]
async fn a_finished_job_is_seen_with_any_timeout_and_a_wrong_type_is_an_error() {
    let fixture = Fixture::new().await;
    let fetched = add_fetched(&fixture, "acme").await;
    fetched.complete().await.unwrap();
    let job = fixture.client.job(fetched.id());

    assert_eq!(job.wait::<Option<u8>>(Duration::MAX).await.unwrap(), Waited::Succeeded(None));
    assert_eq!(job.wait::<String>(PATIENCE).await.unwrap_err().kind(), ErrorKind::Decode);
    let is_seen = async || job.wait::<()>(Duration::ZERO).await.unwrap() == Waited::Succeeded(());
    eventually("a wait of no time sees the job", is_seen).await;
}

#[tokio::test]
async fn a_thousand_waiters_share_one_query_a_tick_and_leave_a_pool_of_one_free() {
    let fixture = Fixture::new().await;
    count_looks(&fixture).await;
    let ids = add(&fixture, "acme", 1000).await;
    let client = Client::builder().url(&fixture.url).schema(fixture.client.schema()).pool_size(1).build().unwrap();

    let began_at = Instant::now();
    let waiters: Vec<_> = ids.iter().map(|&id| wait(&client, id)).collect();
    let asked = "select last_value from evenkeel.asked";
    eventually("one query names all jobs", async || fixture.value::<i64>(asked).await == 1000).await;
    assert_eq!(client.jobs().all().cancel().await.unwrap().jobs(), 1000);
    for waiter in waiters {
        assert_eq!(waiter.await.unwrap().unwrap(), Waited::Cancelled);
    }
    let ticks = began_at.elapsed().as_millis() / 20;
    assert!(u128::try_from(looks(&fixture).await).unwrap() <= ticks + 7);
}

#[tokio::test]
async fn a_wait_survives_a_database_crash_and_only_a_timeout_meanwhile_is_an_error() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let job = add_fetched(&fixture, "acme").await;
    let waiter = wait(&fixture.client, job.id());

    postgres.crash();
    let handle = fixture.client.job(job.id());
    let fails =
        async || handle.wait::<u64>(Duration::ZERO).await.is_err_and(|error| error.kind() == ErrorKind::Unavailable);
    eventually("a short wait reports the outage", fails).await;
    postgres.restart();
    drop(fixture.client.pool().retain(|_, _| false));

    job.finish(Outcome::output(&7)).await.unwrap();
    assert_eq!(waiter.await.unwrap().unwrap(), Waited::Succeeded(7));
}

#[tokio::test]
async fn a_missing_schema_ends_a_wait_at_once() {
    let fixture = Fixture::new().await;
    let client = Client::builder().url(&fixture.url).schema("never migrated").build().unwrap();
    let error = within_patience("the error", client.job(1).wait::<()>(HOUR)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Schema);
}

#[tokio::test]
async fn an_output_that_was_not_stored_is_an_error_unless_it_is_ignored() {
    let fixture = Fixture::new().await;
    let fetched = add_fetched(&fixture, "acme").await;
    fetched.finish(evenkeel::Outcome::output(&"x".repeat(1 << 20))).await.unwrap();
    let job = fixture.client.job(fetched.id());
    let error = job.wait::<Option<serde_json::Value>>(HOUR).await.unwrap_err();
    assert!(error.kind() == evenkeel::ErrorKind::OutputOmitted && error.to_string().contains("1 MiB"), "{error}");
    assert!(matches!(job.wait::<serde::de::IgnoredAny>(HOUR).await.unwrap(), Waited::Succeeded(_)));
}
