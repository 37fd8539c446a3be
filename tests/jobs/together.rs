//! Single enqueues that overlap share a statement and a commit, and each still has an outcome of its own.

use std::{ops::Range, time::SystemTime};

use evenkeel::{Client, Error, ErrorKind, JobId};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Fixture, HOUR, eventually, within_patience};
use futures::{
    FutureExt,
    future::{BoxFuture, join_all, try_join_all},
};
use serde_json::json;

use crate::jobs::common::{Echo, Keyed, Plain, assert_error, fetch, stored_jobs};

type Call<'a> = BoxFuture<'a, Result<JobId, Error>>;

/// Polls each call once. On a runtime of one thread nothing else runs meanwhile, so they all overlap.
fn begin<'a>(calls: impl IntoIterator<Item = Call<'a>>) -> Vec<Call<'a>> {
    let mut calls: Vec<_> = calls.into_iter().collect();
    calls.iter_mut().for_each(|call| assert!(call.now_or_never().is_none()));
    calls
}

/// Enqueues in groups that are named by these numbers.
fn begin_numbered(client: &Client, numbers: Range<usize>) -> Vec<Call<'_>> {
    begin(numbers.map(|number| client.enqueue(&Keyed(number.to_string())).into_future()))
}

fn begin_unique<'a>(client: &'a Client, keys: impl IntoIterator<Item = &'a str>) -> Vec<Call<'a>> {
    begin(keys.into_iter().map(|key| client.enqueue(&Plain).unique_key(key).into_future()))
}

/// Calls that are on their way and get no further, so that later ones gather. The client must not have connected yet.
fn stall(client: &Client) -> Vec<Call<'_>> {
    begin([(); 2].map(|()| client.enqueue(&Plain).into_future()))
}

fn client_at(fixture: &Fixture, url: &str) -> Client {
    Client::builder().url(url).schema(fixture.client.schema()).build().unwrap()
}

async fn commits(fixture: &Fixture) -> i64 {
    fixture.value("select count(distinct xmin::text) from evenkeel._ready").await
}

async fn stored_numbers(fixture: &Fixture) -> Vec<i32> {
    fixture.value("select array(select group_key::int from evenkeel.jobs where kind = 'keyed' order by id)").await
}

async fn waits_for_ready_become(fixture: &Fixture, waits: i64) {
    let count = "select count(*) from pg_locks where relation = 'evenkeel._ready'::regclass and not granted";
    eventually(&format!("{waits} statements wait"), async || fixture.value::<i64>(count).await == waits).await;
}

#[tokio::test]
async fn overlapping_enqueues_share_commits_of_a_bounded_size_and_each_gets_the_id_of_its_own_job() {
    let fixture = Fixture::new().await;
    let ids = try_join_all(begin_numbered(&fixture.client, 0..600)).await.unwrap();
    let stored: Vec<i64> = fixture.value("select array_agg(id order by group_key::int) from evenkeel.jobs").await;
    assert!(ids.into_iter().map(i64::from).eq(stored));
    assert_eq!(commits(&fixture).await, 5, "two go at once, and the rest 256 at a time");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_jobs_of_each_task_are_committed_when_its_call_returns_and_keep_their_order() {
    let fixture = std::sync::Arc::new(Fixture::new().await);
    let tasks = (0..16).map(|task| {
        let fixture = fixture.clone();
        tokio::spawn(async move {
            let mut ids = Vec::new();
            for _ in 0..10 {
                let id = fixture.client.enqueue(&Plain).sequence(task.to_string()).await.unwrap();
                assert!(
                    fixture
                        .value::<bool>(&format!("select exists (select from evenkeel._ready where id = {id})"))
                        .await
                );
                ids.push(id);
            }
            assert!(ids.is_sorted());
            ids[0]
        })
    });
    let mut firsts = try_join_all(tasks).await.unwrap();
    let fetched = fetch(&fixture, 100).await;
    firsts.sort();
    assert_eq!(fetched.iter().map(|job| job.id()).collect::<Vec<_>>(), firsts);
}

#[tokio::test]
async fn jobs_that_share_a_statement_keep_their_own_options() {
    let fixture = Fixture::new().await;
    let client = client_at(&fixture, &fixture.url);
    let _stalled = stall(&client);
    let calls = [
        client.enqueue(&Plain).priority(7),
        client.enqueue(&Plain).delay(HOUR),
        client.enqueue(&Plain).max_attempts(2),
    ];
    try_join_all(begin(calls.map(IntoFuture::into_future))).await.unwrap();
    let jobs = "select string_agg(concat_ws(' ', state, priority, max_attempts), ', ' order by id) from evenkeel.jobs";
    assert_eq!(fixture.value::<String>(jobs).await, "ready 7, scheduled 0, ready 0 2");
}

#[tokio::test]
async fn a_job_that_the_database_refuses_fails_alone() {
    let fixture = Fixture::new().await;
    fixture.execute("alter table evenkeel._ready add constraint unlucky check (group_key <> '13')").await;
    let mut results = join_all(begin_numbered(&fixture.client, 0..20)).await;
    assert_error(results.remove(13), ErrorKind::Database, &["unlucky"]);
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    assert_eq!(stored_jobs(&fixture).await, 19);
}

#[tokio::test]
async fn jobs_whose_commit_is_in_doubt_are_not_sent_again() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let client = client_at(&fixture, link.url());
    let _stalled = stall(&client);
    let _lost = link.lose_reply_to("_insert");
    for result in join_all(begin_numbered(&client, 0..3)).await {
        assert_error(result, ErrorKind::Unavailable, &["may or may not"]);
    }
    eventually("the one statement has committed", async || stored_numbers(&fixture).await == [0, 1, 2]).await;
}

#[tokio::test]
async fn a_caller_that_is_dropped_or_not_polled_holds_up_no_other() {
    let fixture = Fixture::new().await;
    let client = client_at(&fixture, &fixture.url);
    let _stalled = stall(&client);
    let mut connection = fixture.connection().await;
    let obstacle = connection.transaction().await.unwrap();
    obstacle.batch_execute(&fixture.sql("lock table evenkeel._ready")).await.unwrap();

    let mut calls = begin_numbered(&client, 0..4).into_iter();
    drop(calls.next());
    waits_for_ready_become(&fixture, 1).await;
    drop(calls.next());
    let _unpolled = calls.next();
    obstacle.commit().await.unwrap();
    within_patience("the last caller", calls.next().unwrap()).await.unwrap();
    assert_eq!(stored_numbers(&fixture).await, [1, 2, 3], "only a job that was not sent yet is withdrawn");
}

#[tokio::test]
async fn a_statement_whose_callers_are_all_dropped_is_cancelled() {
    let fixture = Fixture::new().await;
    let client = client_at(&fixture, &fixture.url);
    let _stalled = stall(&client);
    let mut connection = fixture.connection().await;
    let obstacle = connection.transaction().await.unwrap();
    obstacle.batch_execute(&fixture.sql("lock table evenkeel._ready")).await.unwrap();

    let calls = begin_numbered(&client, 0..3);
    waits_for_ready_become(&fixture, 1).await;
    let dropped_at = std::time::Instant::now();
    drop(calls);
    waits_for_ready_become(&fixture, 0).await;
    assert!(dropped_at.elapsed().as_secs() < 25, "only the call's timeout ended it");
    obstacle.commit().await.unwrap();
    assert_eq!(stored_jobs(&fixture).await, 0);
}

#[tokio::test]
async fn jobs_with_unique_keys_share_a_commit_and_each_learns_whether_it_was_a_duplicate() {
    let fixture = Fixture::new().await;
    let holder = fixture.client.enqueue(&Plain).unique_key("old").await.unwrap();
    let client = client_at(&fixture, &fixture.url);
    let _stalled = begin_unique(&client, ["stalled", "stuck"]);
    let calls = ["a", "old", "b", "c"].map(|key| client.enqueue(&Plain).unique_key(key).detailed().into_future());
    let answers = try_join_all(calls).await.unwrap();
    assert!(answers.iter().map(|answer| answer.is_duplicate()).eq([false, true, false, false]));
    assert_eq!((answers[1].id(), stored_jobs(&fixture).await, commits(&fixture).await), (holder, 4, 2));
}

#[tokio::test]
async fn a_job_is_not_absorbed_by_an_overlapping_one_that_does_not_hold_the_key() {
    let fixture = Fixture::new().await;
    let client = client_at(&fixture, &fixture.url);
    let _stalled = begin_unique(&client, ["stalled", "stuck"]);
    let overdue = client.enqueue(&Plain).unique_key("key").deadline(SystemTime::UNIX_EPOCH).into_future();
    let timely = client.enqueue(&Plain).unique_key("key").detailed().into_future();
    let (_, timely) = futures::try_join!(overdue, timely).unwrap();
    assert!(!timely.is_duplicate());
}

#[tokio::test]
async fn a_job_that_waits_for_its_unique_key_holds_up_no_other() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let holder = fixture.client.enqueue(&Plain).unique_key("key").on(&transaction).await.unwrap();

    let client = client_at(&fixture, &fixture.url);
    let _stalled = (stall(&client), begin_unique(&client, ["stalled", "stuck"]));
    let mut others = begin_unique(&client, ["before", "key", "later"]);
    let duplicate = others.remove(1);
    others.extend(begin_numbered(&client, 0..3));
    let (duplicate, ()) = futures::join!(duplicate, async {
        within_patience("the others", try_join_all(others)).await.unwrap();
        transaction.commit().await.unwrap();
    });
    assert_eq!((duplicate.unwrap(), stored_jobs(&fixture).await), (holder, 6));
}

#[tokio::test]
async fn large_payloads_go_alone() {
    let fixture = Fixture::new().await;
    let large = Echo(json!("x".repeat(20_000)));
    try_join_all(begin((0..6).map(|_| fixture.client.enqueue(&large).into_future()))).await.unwrap();
    assert_eq!(commits(&fixture).await, 6);
}

#[tokio::test]
async fn a_runtime_that_is_left_idle_holds_up_no_caller_on_another() {
    let fixture = Fixture::new().await;
    let client = client_at(&fixture, &fixture.url);
    let _stalled = stall(&client);
    let idle = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let abandoned = {
        let _inside = idle.enter();
        begin_numbered(&client, 0..1)
    };
    within_patience("the other callers", try_join_all(begin_numbered(&client, 1..3))).await.unwrap();

    idle.shutdown_background();
    assert_error(try_join_all(abandoned).await, ErrorKind::Unavailable, &["runtime shut down"]);
    assert_eq!(stored_numbers(&fixture).await, [1, 2]);
}
