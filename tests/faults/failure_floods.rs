//! Many jobs that fail with long errors fill neither the log nor the database.

use evenkeel::{Job, JobState, NewJob, Outcome, Worker};
use evenkeel_tests::{
    Fixture, QUEUE,
    scene::{add, queue, take},
};
use serde::{Deserialize, Serialize};

use crate::faults::kit::*;

/// 8 kB that do not compress.
fn long_error(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..8000).map(|_| rng.alphanumeric()).collect()
}

async fn stored_errors(fixture: &Fixture) -> i64 {
    fixture.value("select count(*) from evenkeel._error").await
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "call", queue = "main", max_attempts = 1)]
struct Call(u64);

#[tokio::test]
async fn a_flood_of_one_error_takes_little_room_and_a_rare_error_amid_it_is_logged_whole() {
    if !is_own_process().await {
        return;
    }
    let log = Log::capture();
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many((0..3000).map(|n| NewJob::new(&Call(u64::from(n == 2900))))).await.unwrap();
    let errors = [long_error(0), long_error(1)];
    let fail = move |Call(error): Call| std::future::ready(Outcome::fail(errors[error as usize].as_str()));
    let worker = Worker::builder(fixture.client.clone()).slots(100).handler(fail).start().await.unwrap();
    fixture.count_becomes(3000, JobState::Dead).await;
    worker.shutdown().await.unwrap();

    let size = "select sum(pg_total_relation_size(oid))::bigint from pg_class
        where relname in ('_failure', '_error') and relnamespace = (select relnamespace from pg_class where oid = 'evenkeel.jobs'::regclass)";
    let (stored, logged) = (fixture.value::<i64>(size).await, log.text());
    assert!(stored < 1_500_000 && logged.len() < 1_000_000, "{stored} bytes stored, and {} logged", logged.len());
    assert_eq!([0, 1].map(|seed| logged.matches(&long_error(seed)).count()), [1, 1]);
    assert!(logged.contains("more attempts failed than are logged"));
    for (id, seed) in [(ids[2899], 0), (ids[2900], 1)] {
        assert_eq!(fixture.job(id).await.failures()[0].error(), long_error(seed));
    }
    let rare = fixture.client.jobs().error_contains(&long_error(1)[7000..7020]).list().await.unwrap();
    assert_eq!(rare.items().iter().map(|job| job.id()).collect::<Vec<_>>(), [ids[2900]]);
}

#[tokio::test]
async fn a_long_error_goes_with_the_last_job_that_had_it() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 2).await;
    for job in take(&queue(&fixture), 2).await {
        job.finish(Outcome::give_up(long_error(0))).await.unwrap();
    }
    fixture.client.job(ids[0]).delete().await.unwrap();
    assert_eq!(fixture.value::<String>("select error from evenkeel.failures").await, long_error(0));
    fixture.client.job(ids[1]).delete().await.unwrap();
    assert_eq!(stored_errors(&fixture).await, 0);
}

#[tokio::test]
async fn an_error_that_an_open_transaction_names_outlives_its_other_jobs_and_is_purged_if_that_rolls_back() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    for commits in [false, true] {
        let ids = add(&fixture, "acme", 2).await;
        let jobs = take(&fixture.client.queue(QUEUE), 2).await;
        jobs[0].finish(Outcome::give_up(long_error(0))).await.unwrap();
        let transaction = connection.transaction().await.unwrap();
        jobs[1].finish(Outcome::give_up(long_error(0))).on(&transaction).await.unwrap();
        fixture.client.job(ids[0]).delete().await.unwrap();
        if commits { transaction.commit().await } else { transaction.rollback().await }.unwrap();

        fixture.execute("update evenkeel._error set check_at = now()").await;
        fixture.purge().await;
        assert_eq!(stored_errors(&fixture).await, i64::from(commits));
        let errors: Vec<_> = fixture.job(ids[1]).await.failures().iter().map(|it| it.error().to_owned()).collect();
        assert_eq!(errors, Vec::from_iter(commits.then(|| long_error(0))));
    }
}
