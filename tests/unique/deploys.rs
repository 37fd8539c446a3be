//! A key stays held, and its holder still runs, when a kind gets another name or queue.

use evenkeel::{Job, JobId, JobState, Kind, NewJob, Unique, Worker};
use evenkeel_tests::{Fixture, HOUR, OfKind};
use serde::{Deserialize, Serialize};

use crate::unique::common::{add, add_on, backend, blocks, rows, start};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "sync", unique_until = "finished")]
struct Before(#[job(unique_key)] u8);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "refresh", aliases = ["sync"], unique_until = "finished")]
struct Renamed(#[job(unique_key)] u8);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "sync", queue = "slow", unique_until = "finished")]
struct Moved(#[job(unique_key)] u8);

async fn serve(fixture: &Fixture, kind: Kind) -> Worker {
    Worker::builder(fixture.client.clone()).poll_interval(HOUR).handler(OfKind(kind)).start().await.unwrap()
}

async fn id(fixture: &Fixture, job: impl Into<NewJob>) -> JobId {
    add(fixture, job.into()).await.id()
}

#[tokio::test]
async fn a_key_under_either_name_keeps_out_a_job_of_the_other_until_its_holder_has_finished() {
    let fixture = Fixture::new().await;
    let (old, new) = (NewJob::new(&Before(1)), NewJob::new(&Renamed(1)));
    for (holder, duplicate) in [(&old, &new), (&new, &old)] {
        let holder = id(&fixture, holder.clone()).await;
        let running = start(&fixture).await;
        assert_eq!(id(&fixture, duplicate.clone()).await, holder);
        running.complete().await.unwrap();
        assert_eq!(rows(&fixture, "_unique").await, 0);
    }
}

#[tokio::test]
async fn producers_that_know_no_alias_go_by_what_a_worker_declared() {
    let fixture = Fixture::new().await;
    serve(&fixture, Renamed::KIND).await.shutdown().await.unwrap();
    let named = |kind: &str, key: u8| NewJob::from_json(kind, "default", "0").unique_key(key);
    assert_eq!(id(&fixture, named("sync", 1)).await, id(&fixture, named("refresh", 1)).await);
    assert_eq!(id(&fixture, named("refresh", 2)).await, id(&fixture, named("sync", 2)).await);

    let ids = fixture.client.enqueue_many([named("sync", 3), named("refresh", 3), named("other", 3)]).await.unwrap();
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
}

#[tokio::test]
async fn of_two_programs_that_race_under_different_names_one_adds_the_job() {
    let fixture = Fixture::new().await;
    for (first, second) in [(NewJob::new(&Before(1)), NewJob::new(&Renamed(1))), (Renamed(2).into(), Before(2).into())]
    {
        let mut connection = fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        let holder = add_on(&fixture, &transaction, first).await.id();
        let commit = async {
            blocks(&fixture, backend(&transaction).await, 1).await;
            transaction.commit().await.unwrap();
        };
        assert_eq!(tokio::join!(id(&fixture, second), commit).0, holder);
    }
}

#[tokio::test]
async fn a_holder_that_waits_in_the_former_queue_follows_the_duplicate_and_runs() {
    let fixture = Fixture::new().await;
    let _worker = serve(&fixture, Moved::KIND).await;
    let rules = [Unique::until_started(), Unique::until_finished(), Unique::for_period(HOUR)];
    for (key, rule) in (0..).zip(rules) {
        let holder = id(&fixture, NewJob::new(&Before(key)).unique(rule).sequence("ledger")).await;
        assert_eq!(id(&fixture, Moved(key)).await, holder);
        assert_eq!(fixture.job_becomes(holder, JobState::Succeeded).await.queue(), "slow");
    }
    assert_eq!(rows(&fixture, "_sequence").await, 0);

    let holder = id(&fixture, NewJob::new(&Before(9)).delay(HOUR)).await;
    let due_at = fixture.job(holder).await.run_at();
    assert_eq!(id(&fixture, Moved(9)).await, holder);
    let job = fixture.job(holder).await;
    assert_eq!((job.queue(), job.state(), job.run_at()), ("slow", JobState::Scheduled, due_at));
}

#[tokio::test]
async fn a_holder_under_a_name_that_was_rolled_back_runs_under_the_old_one() {
    let fixture = Fixture::new().await;
    let holder = id(&fixture, Renamed(1)).await;
    let _worker = serve(&fixture, Before::KIND).await;
    assert_eq!(id(&fixture, Before(1)).await, holder);
    assert_eq!(fixture.job_becomes(holder, JobState::Succeeded).await.kind(), "sync");
    assert_eq!(rows(&fixture, "_unique").await, 0);
}

#[tokio::test]
async fn a_producer_that_was_left_behind_draws_no_job_from_a_queue_that_is_served() {
    let fixture = Fixture::new().await;
    let _worker = serve(&fixture, Moved::KIND).await;
    let holder = id(&fixture, NewJob::new(&Moved(1)).delay(HOUR)).await;
    assert_eq!(id(&fixture, Before(1)).await, holder);
    assert_eq!(fixture.job(holder).await.queue(), "slow");
}
