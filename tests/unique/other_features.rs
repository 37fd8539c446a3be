//! Where keys and deadlines meet the other features.

use evenkeel::{Fetched, JobState, NewJob, Unique};
use evenkeel_tests::{Fixture, HOUR, eventually};
use tokio_postgres::IsolationLevel;

use crate::unique::common::{INSTANT, Note, add, keyed, note, only, rows, start};

async fn deadlines_pass(fixture: &Fixture) {
    let passed = "select max(check_at) < clock_timestamp() from evenkeel._deadline";
    eventually("the deadlines have passed", async || fixture.value(passed).await).await;
}

#[tokio::test]
async fn a_running_job_that_is_being_stopped_absorbs_no_duplicate() {
    let fixture = Fixture::new().await;
    let job = || note("key", Unique::until_finished(), 0);
    let first = add(&fixture, job()).await;
    let _running = start(&fixture).await;
    assert!(add(&fixture, job()).await.is_duplicate());

    fixture.client.job(first.id()).delete().await.unwrap();
    assert!(!add(&fixture, job()).await.is_duplicate());
}

#[tokio::test]
async fn a_job_that_has_completed_in_its_transaction_absorbs_no_duplicate() {
    let fixture = Fixture::new().await;
    let job = || note("key", Unique::until_finished(), 0);
    add(&fixture, job()).await;
    let _running = start(&fixture).await;
    fixture.execute("insert into evenkeel._completion select id, claim from evenkeel._running").await;
    assert!(!add(&fixture, job()).await.is_duplicate());
}

#[tokio::test]
async fn ticks_that_are_one_period_apart_are_not_duplicates_however_late_they_fire() {
    let fixture = Fixture::new().await;
    let ticks = "select count(distinct evenkeel._insert('{default}', '{note}', '{g}', '{0}', null, null, null,
            array[jsonb_build_object('unique_key', 'key', 'unique_for_ms', 3600000, 'tick_us', half_hour * 1800e6)], false))
        from generate_series(0, 5) half_hour";
    assert_eq!(fixture.value::<i64>(ticks).await, 3);
}

#[tokio::test]
async fn missed_ticks_that_are_one_period_apart_are_not_duplicates_in_one_call_either() {
    let fixture = Fixture::new().await;
    let ticks = "select evenkeel._insert(array_agg('default'::text), array_agg('note'::text), array_agg('g'::text),
            array_agg('0'::text), null, null, null,
            array_agg(jsonb_build_object('unique_key', 'key', 'unique_for_ms', 3600000, 'tick_us', half_hour * 1800e6)), false)
        from generate_series(0, 5) half_hour";
    assert_eq!(fixture.value::<Vec<i64>>(ticks).await, [1, 1, 3, 3, 5, 5]);
}

#[tokio::test]
async fn a_retry_lifts_a_deadline_and_a_key_that_the_cancel_could_not_forget() {
    let fixture = Fixture::new().await;
    let job = fixture.client.job(add(&fixture, keyed("key").deadline_after(HOUR)).await.id());
    let mut connection = fixture.connection().await;
    let transaction = connection.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
    let transaction = transaction.start().await.unwrap();
    job.cancel().on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();

    assert!(job.retry().await.unwrap());
    assert_eq!(rows(&fixture, "_deadline").await, 0);
    assert!(!add(&fixture, keyed("key")).await.is_duplicate());
}

#[tokio::test]
async fn erasing_a_group_erases_its_keys_and_no_others() {
    let fixture = Fixture::new().await;
    let job = |group: &str| note("key", Unique::for_period(HOUR), 0).group(group);
    for group in ["acme", "acme2"] {
        add(&fixture, job(group)).await;
    }
    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
    assert!(!add(&fixture, job("acme")).await.is_duplicate());
    assert!(add(&fixture, job("acme2")).await.is_duplicate());
}

#[tokio::test]
async fn erasing_a_group_takes_back_a_fetch_that_nobody_tends() {
    let fixture = Fixture::new().await;
    add(&fixture, NewJob::new(&Note(0)).group("acme")).await;
    let _abandoned = only(fixture.client.queue("default").fetch(1).await.unwrap());
    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
}

#[tokio::test]
async fn without_a_worker_the_purge_ends_jobs_past_their_deadline() {
    let fixture = Fixture::new().await;
    add(&fixture, NewJob::new(&Note(0)).deadline_after(INSTANT)).await;
    deadlines_pass(&fixture).await;
    fixture.client.purge().await.unwrap();
    assert_eq!(fixture.count(JobState::Dead).await, 1);
}

#[tokio::test]
async fn a_purge_ends_while_an_open_transaction_holds_a_deadline_that_has_passed() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, NewJob::new(&Note(0)).deadline_after(INSTANT)).await.id();
    let mut connection = fixture.connection().await;
    let cancelling = connection.transaction().await.unwrap();
    let _ = fixture.client.job(id).cancel().on(&cancelling).await.unwrap();
    deadlines_pass(&fixture).await;
    assert!(!fixture.value::<bool>("select has_more from evenkeel.purge()").await);
}

#[tokio::test]
async fn a_second_fetch_gets_past_many_jobs_that_are_past_their_deadline() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![NewJob::new(&Note(0)).deadline_after(INSTANT); 1200]).await.unwrap();
    let good = add(&fixture, NewJob::new(&Note(1))).await;
    deadlines_pass(&fixture).await;
    assert!(matches!(fixture.client.queue("default").fetch(1).await.unwrap(), Fetched::Busy));
    assert_eq!(start(&fixture).await.id(), good.id());
}

#[tokio::test]
async fn sequences_in_a_queue_that_nobody_ever_opened_leave_no_notes() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![NewJob::new(&Note(0)).sequence("key"); 3]).await.unwrap();
    let _ = fixture.client.jobs().all().delete().await.unwrap();
    fixture.client.purge().await.unwrap();
    assert_eq!(rows(&fixture, "_note").await, 0);
}
