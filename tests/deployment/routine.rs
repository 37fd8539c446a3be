//! One pass through every kind of call, for showing that "everything works" in some setting.

use std::time::Duration;

use evenkeel::{
    Cancellation, Client, Fetched,
    JobState::{Cancelled, Dead, Running, Succeeded},
    Queue, Worker, WorkerBuilder,
};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Elsewhere, Fixture, HOUR, QUEUE, Work, work};
use tokio_postgres::IsolationLevel;

pub(crate) const OFTEN: Duration = Duration::from_millis(50);

/// A worker for [`Work`] that polls too seldom for polling to pass a test.
pub(crate) fn worker(fixture: &Fixture) -> WorkerBuilder {
    Worker::builder(fixture.client.clone()).handler(work).share(fixture.journal.clone()).poll_interval(HOUR)
}

pub(crate) fn polling_worker(fixture: &Fixture) -> WorkerBuilder {
    worker(fixture).listen(false).poll_interval(OFTEN)
}

pub(crate) fn url(postgres: &Postgres, user: &str, database: &str) -> String {
    format!("postgres://{user}@127.0.0.1:{}/{database}", postgres.port())
}

pub(crate) fn client(url: &str, schema: &str) -> Client {
    Client::builder().url(url).schema(schema).build().unwrap()
}

pub(crate) async fn everything_works(fixture: &Fixture, worker: impl Fn(&Fixture) -> WorkerBuilder) {
    fixture.client.migrate().await.unwrap();
    let start = || worker(fixture).queue(Queue::new(QUEUE).group_concurrency(2)).start();
    let workers = <[_; 2]>::from(futures::try_join!(start(), start()).unwrap());
    enqueue_in_every_way(fixture).await;
    contend_for_limits(fixture).await;
    fail_retry_and_cancel(fixture).await;
    for worker in workers {
        worker.shutdown().await.unwrap();
    }
    fixture.workers_become(0).await;
    fetch_and_purge(fixture).await;
}

async fn enqueue_in_every_way(fixture: &Fixture) {
    let (client, job) = (&fixture.client, Work(None, Act::Nothing));
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let in_transaction = client.enqueue(&job).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    drop(connection);
    fixture.job_becomes(in_transaction, Succeeded).await;

    let from_sql = r#"select evenkeel.enqueue('work', '[null, "Nothing"]', 'main', null)"#;
    fixture.job_becomes(fixture.value::<i64>(from_sql).await.into(), Succeeded).await;
    fixture.job_becomes(client.enqueue(&job).await.unwrap(), Succeeded).await;
    fixture.job_becomes(client.enqueue(&job).delay(OFTEN).await.unwrap(), Succeeded).await;
    let soon = std::time::SystemTime::now() + OFTEN;
    fixture.job_becomes(client.enqueue(&job).run_at(soon).await.unwrap(), Succeeded).await;
}

async fn contend_for_limits(fixture: &Fixture) {
    let queue = fixture.client.queue(QUEUE);
    queue.group("narrow").set_concurrency(1).await.unwrap();
    let jobs = ["narrow", "wide"].repeat(10).into_iter().map(|group| Work::of(group, Act::Await("filled".into())));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    let have_started = async || fixture.journal.peak("narrow") >= 1 && fixture.journal.peak("wide") >= 2;
    evenkeel_tests::eventually("both groups are full", have_started).await;
    fixture.journal.open("filled");

    let bystander = queue.group("bystander");
    for changed in futures::future::join_all((1..=4).map(|limit| bystander.set_concurrency(limit))).await {
        changed.unwrap();
    }
    for id in ids {
        assert_eq!(fixture.job_becomes(id, Succeeded).await.attempt(), 1);
    }
    assert_eq!((fixture.journal.peak("narrow"), fixture.journal.peak("wide")), (1, 2));
}

async fn fail_retry_and_cancel(fixture: &Fixture) {
    let client = &fixture.client;
    let failing = client.enqueue(&Work(None, Act::Fail)).max_attempts(2).await.unwrap();
    fixture.job_becomes(failing, Dead).await;
    assert!(client.job(failing).retry().await.unwrap());
    assert_eq!(fixture.job_becomes(failing, Dead).await.failures().len(), 4);

    let stuck = client.enqueue(&Work(None, Act::Await("never".into()))).await.unwrap();
    fixture.job_becomes(stuck, Running).await;
    assert_eq!(client.job(stuck).cancel().await.unwrap(), Cancellation::Stopping);
    fixture.job_becomes(stuck, Cancelled).await;
}

async fn fetch_and_purge(fixture: &Fixture) {
    let ids = fixture.client.enqueue_many(vec![Elsewhere(None, Act::Nothing); 2]).await.unwrap();
    let queue = fixture.client.queue("elsewhere");
    let Fetched::Jobs(jobs) = queue.fetch(1).await.unwrap() else { panic!("nothing was fetched") };
    jobs[0].complete().await.unwrap();

    let mut connection = fixture.connection().await;
    let transaction = connection.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
    let transaction = transaction.start().await.unwrap();
    let Fetched::Jobs(jobs) = queue.fetch(1).on(&transaction).await.unwrap() else { panic!("nothing was fetched") };
    jobs[0].complete().on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    drop(connection);
    assert_eq!(fixture.job(ids[1]).await.state(), Succeeded);

    fixture
        .execute("update evenkeel._finished set finished_at = now() - interval '2 days' where queue = 'elsewhere'")
        .await;
    // A purge yields to the last one of a worker that has just stopped.
    evenkeel_tests::eventually("the purge", async || {
        fixture.client.purge().await.unwrap();
        fixture.value("select not exists (select from evenkeel.jobs where queue = 'elsewhere')").await
    })
    .await;
}
