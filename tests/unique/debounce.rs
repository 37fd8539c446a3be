//! A duplicate replaces the waiting job's payload, and puts it off.

use std::time::{Duration, SystemTime};

use evenkeel::{JobId, JobState, NewJob, Unique};
use evenkeel_tests::{Act, Fixture, HOUR, Work, eventually, scene::unpolled};

use crate::unique::common::{INSTANT, Note, add, note, only, rows, start, text};

fn edit(wait: Duration, max_wait: Duration, text: usize) -> NewJob {
    note("document", Unique::debounce(wait, max_wait), text)
}

/// From the job's enqueue to when it is due.
async fn wait(fixture: &Fixture, id: JobId) -> Duration {
    let job = fixture.job(id).await;
    job.run_at().duration_since(job.created_at()).unwrap()
}

async fn promote(fixture: &Fixture) {
    eventually("the job is ready", async || {
        fixture.value::<i32>("select evenkeel._promote_due_jobs('{default}')").await == 1
    })
    .await;
}

#[tokio::test]
async fn each_duplicate_puts_the_job_off_up_to_the_maximum_and_never_brings_it_forward() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, edit(HOUR, 3 * HOUR, 1)).await.id();
    assert_eq!(wait(&fixture, id).await, HOUR);

    assert!(add(&fixture, edit(HOUR, 3 * HOUR, 2)).await.is_duplicate());
    let pushed = wait(&fixture, id).await;
    assert!(HOUR < pushed && pushed < 2 * HOUR, "{pushed:?}");
    assert_eq!(text(&fixture, id).await, 2);

    for (number, duplicate) in [(3, edit(3 * HOUR, 3 * HOUR, 3)), (4, edit(HOUR, 3 * HOUR, 4))] {
        assert_eq!(add(&fixture, duplicate).await.id(), id);
        assert_eq!((wait(&fixture, id).await, text(&fixture, id).await), (3 * HOUR, number));
    }
}

#[tokio::test]
async fn a_ready_job_goes_back_to_waiting_unless_its_maximum_has_passed() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, edit(INSTANT, INSTANT, 1).priority(3).group("acme")).await.id();
    promote(&fixture).await;
    add(&fixture, edit(INSTANT, INSTANT, 2).group("acme")).await;
    assert_eq!((fixture.job(id).await.state(), text(&fixture, id).await), (JobState::Ready, 2));

    add(&fixture, edit(HOUR, HOUR, 3).group("acme")).await;
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.priority(), job.group()), (JobState::Scheduled, 3, Some("acme")));
    assert_eq!((wait(&fixture, id).await, text(&fixture, id).await), (HOUR, 3));
}

#[tokio::test]
async fn a_job_that_has_started_keeps_its_payload_and_the_duplicate_is_a_new_job() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, edit(INSTANT, HOUR, 1)).await.id();
    promote(&fixture).await;
    start(&fixture).await;
    let second = add(&fixture, edit(HOUR, HOUR, 2)).await;
    assert_eq!((text(&fixture, id).await, text(&fixture, second.id()).await), (1, 2));
}

#[tokio::test]
async fn the_deadline_goes_with_the_payload() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, edit(HOUR, 9 * HOUR, 1).deadline_after(HOUR)).await.id();
    add(&fixture, edit(2 * HOUR, 9 * HOUR, 2).deadline_after(HOUR)).await;
    let follows = "select (options ->> 'deadline')::timestamptz = all(array[run_at + '1 hour', check_at])
        from evenkeel._scheduled, evenkeel._deadline";
    assert!(fixture.value::<bool>(follows).await);

    add(&fixture, edit(HOUR, 9 * HOUR, 3)).await;
    assert_eq!(rows(&fixture, "_deadline").await, 0);
    assert!(fixture.value::<bool>("select not options ? 'deadline' from evenkeel._scheduled").await);

    add(&fixture, edit(HOUR, 9 * HOUR, 4).deadline(SystemTime::UNIX_EPOCH)).await;
    fixture.execute("select evenkeel._expire_overdue()").await;
    assert_eq!(fixture.job(id).await.state(), JobState::Dead);
}

#[tokio::test]
async fn a_worker_that_does_not_poll_runs_the_last_payload_once() {
    let fixture = Fixture::new().await;
    let worker = unpolled(&fixture).builder().start().await.unwrap();
    let burst = Unique::debounce(Duration::from_millis(100), HOUR);
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let mut ids = Vec::new();
    for act in [Act::Panic, Act::Panic, Act::Nothing] {
        let job = fixture.client.enqueue(&Work::of("acme", act)).unique_key(1).unique(burst);
        ids.push(job.on(&transaction).await.unwrap());
    }
    transaction.commit().await.unwrap();
    assert_eq!(fixture.job_becomes(ids[0], JobState::Succeeded).await.attempt(), 1);
    assert_eq!(ids, [ids[0]; 3]);
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn sql_debounces_too() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, edit(HOUR, 2 * HOUR, 1)).await.id();
    let enqueue = "select evenkeel.enqueue('note', '2', 'default', null, run_at => now() + '1 day',
        unique_key => 'document', debounce => '1 hour', max_wait => '2 hours')";
    assert_eq!(fixture.value::<i64>(enqueue).await, i64::from(id));
    assert_eq!((wait(&fixture, id).await, text(&fixture, id).await), (2 * HOUR, 2));
}

#[tokio::test]
async fn the_sequence_goes_with_the_payload() {
    let fixture = Fixture::new().await;
    let in_sequence = |key: &str| NewJob::new(&Note(0)).sequence(key);
    let id = add(&fixture, edit(HOUR, HOUR, 1).sequence("old")).await.id();
    let [freed, held] = [add(&fixture, in_sequence("old")).await, add(&fixture, in_sequence("new")).await];

    add(&fixture, edit(HOUR, HOUR, 2).sequence("new")).await;
    assert_eq!(fixture.job(id).await.sequence(), Some("new"));
    assert_eq!(only(fixture.client.queue("default").fetch(9).await.unwrap()).id(), freed.id());

    add(&fixture, edit(HOUR, HOUR, 3)).await;
    assert_eq!(fixture.job(id).await.sequence(), None);
    assert_eq!(start(&fixture).await.id(), held.id());
}

#[tokio::test]
async fn the_sequence_goes_with_the_payload_within_one_call() {
    let fixture = Fixture::new().await;
    let edits = [edit(HOUR, HOUR, 1).sequence("old"), edit(HOUR, HOUR, 2).sequence("new")];
    let id = fixture.client.enqueue_many(edits).await.unwrap()[0];
    assert_eq!((fixture.job(id).await.sequence(), text(&fixture, id).await), (Some("new"), 2));
}
