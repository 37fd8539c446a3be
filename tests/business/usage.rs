//! Every attempt is counted once, however it ended.

use std::time::{Duration, SystemTime};

use evenkeel::{JobState, NewJob, Outcome};
use evenkeel_tests::{Act, Elsewhere, Event, Fixture, Other, Work, assert_says, monotonic};
use evenkeel_tests::{
    DAY,
    scene::{add, add_held, queue, started, take},
};

async fn used(fixture: &Fixture, group: &str) -> (u64, Duration) {
    let totals = fixture.client.usage().group(group).busiest(1).await.unwrap();
    totals.first().map(|total| (total.attempts(), total.slot_time())).unwrap_or_default()
}

async fn complete(fixture: &Fixture, group: &str, jobs: usize) {
    add(fixture, group, jobs).await;
    for job in take(&queue(fixture), 1000).await {
        job.complete().await.unwrap();
    }
}

#[tokio::test]
async fn failed_snoozed_and_successful_runs_all_count_with_their_time() {
    let fixture = Fixture::new().await;
    let failing = fixture.client.enqueue(&Work::of("failing", Act::Fail)).max_attempts(3).await.unwrap();
    fixture.client.enqueue(&Work::of("snoozing", Act::Snooze(1).once())).await.unwrap();
    fixture.client.enqueue_many(vec![Work::of("slow", Act::Sleep(50)); 2]).await.unwrap();
    let began_at = monotonic();
    let _worker = fixture.node().builder().start().await.unwrap();
    fixture.job_becomes(failing, JobState::Dead).await;
    fixture.count_becomes(3, JobState::Succeeded).await;

    assert_eq!((used(&fixture, "failing").await.0, used(&fixture, "snoozing").await.0), (3, 2));
    let (attempts, time) = used(&fixture, "slow").await;
    assert!(attempts == 2 && (Duration::from_millis(100)..(monotonic() - began_at) * 2).contains(&time), "{time:?}");
}

#[tokio::test]
async fn an_attempt_that_a_shutdown_cuts_off_counts_with_its_time() {
    let fixture = Fixture::new().await;
    let id = add_held(&fixture, "acme", 1).await[0];
    let worker = fixture.node().builder().shutdown_deadline(Duration::from_millis(100)).start().await.unwrap();
    let start = started(&fixture, id).await;
    worker.shutdown().await.unwrap();

    let ran = fixture.journal.wait_for(1, Event::Dropped).await[0].at - start.at;
    let (attempts, time) = used(&fixture, "acme").await;
    assert!(attempts == 1 && time >= ran, "{attempts} attempts of {time:?}, for a run of {ran:?}");
}

#[tokio::test]
async fn a_rescued_attempt_counts_without_time_and_its_late_result_not_at_all() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1).await;
    let lost = take(&queue(&fixture), 1).await.remove(0);
    fixture.execute("update evenkeel._running set started_at = now() - interval '1 hour', expires_at = now()").await;
    assert_eq!(take(&queue(&fixture), 1).await.len(), 1);
    lost.complete().await.unwrap_err();
    assert_eq!(used(&fixture, "acme").await, (1, Duration::ZERO));
}

#[tokio::test]
async fn usage_commits_with_the_result_and_waits_for_no_other() {
    let fixture = Fixture::new().await;
    complete(&fixture, "acme", 1).await;
    add(&fixture, "acme", 2).await;
    let jobs = take(&queue(&fixture), 2).await;
    let mut connection = fixture.connection().await;
    let open = connection.transaction().await.unwrap();
    jobs[0].complete().on(&open).await.unwrap();
    jobs[1].finish(Outcome::fail("down")).await.unwrap();
    fixture.purge().await;
    assert_eq!(used(&fixture, "acme").await.0, 2);
    open.commit().await.unwrap();
    assert_eq!(used(&fixture, "acme").await.0, 3);
}

#[tokio::test]
async fn the_view_is_the_same_before_and_after_a_fold_and_outlasts_the_history() {
    let fixture = Fixture::new().await;
    complete(&fixture, "acme", 3).await;
    fixture.purge().await;
    fixture
        .client
        .enqueue_many([NewJob::new(&Work(None, Act::Nothing)), NewJob::new(&Other(Some("acme".into()), Act::Nothing))])
        .await
        .unwrap();
    complete(&fixture, "acme", 2).await;
    let rows = "select string_agg(concat_ws(' ', queue, kind, group_key, attempts), ', '
        order by kind, group_key) from (select queue, kind, group_key, sum(attempts) as attempts from evenkeel.usage group by 1, 2, 3) u";
    let expected = "main other acme 1, main work acme 5, main work 1";
    assert_eq!(fixture.value::<String>(rows).await, expected);

    fixture.client.jobs().all().delete().await.unwrap();
    fixture.purge().await;
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._usage_entry").await, 0);
    assert_eq!(fixture.value::<String>(rows).await, expected);
}

#[tokio::test]
async fn days_are_those_of_utc_and_are_kept_for_400() {
    let fixture = Fixture::new().await;
    let entries = "set timezone = 'Pacific/Auckland';
        insert into evenkeel._usage_entry
        select date_trunc('day', now(), 'UTC') - ago * interval '24 hours' + interval '23:59', 'main', 'work', array[key], array[seconds]
        from (values (2, 'acme', 1.5), (2, 'acme', 1), (2, 'birch', 4), (398, 'acme', 8), (402, 'acme', 16)) e(ago, key, seconds);
        select evenkeel.purge(); reset timezone";
    fixture.execute(entries).await;
    fixture.purge().await;
    assert_eq!(fixture.value::<f64>("select sum(slot_seconds) from evenkeel.usage").await, 14.5);

    let days = fixture.client.usage().group("acme").days().await.unwrap();
    assert_eq!(
        days.iter().map(|day| (day.attempts(), day.slot_time().as_secs_f64())).collect::<Vec<_>>(),
        [(1, 8.0), (2, 2.5)]
    );
    assert_eq!(days[1].day().duration_since(days[0].day()).unwrap(), DAY * 396);
    assert_eq!(days[1].day().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() % DAY.as_secs(), 0);

    let that_day = fixture.client.usage().first_day(days[1].day() + DAY / 2).last_day(days[1].day());
    let busiest = that_day.busiest(5).await.unwrap();
    assert_eq!(busiest.iter().map(|total| total.group().unwrap()).collect::<Vec<_>>(), ["birch", "acme"]);
    assert!(that_day.clone().queue("elsewhere").days().await.unwrap().is_empty());
    assert!(that_day.clone().kind("other").days().await.unwrap().is_empty());
    assert_says(that_day.busiest(0).await.unwrap_err(), "1 to 1000000");
}

#[tokio::test]
async fn an_erasure_takes_its_groups_usage_and_no_others() {
    let fixture = Fixture::new().await;
    complete(&fixture, "acme", 1).await;
    fixture.purge().await;
    let jobs = ["acme", "birch"].map(|group| Elsewhere(Some(group.into()), Act::Nothing));
    fixture.client.enqueue_many(jobs).await.unwrap();
    let _worker = fixture.node().builder().handler(evenkeel_tests::elsewhere).start().await.unwrap();
    fixture.count_becomes(3, JobState::Succeeded).await;

    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
    assert_eq!((used(&fixture, "acme").await.0, used(&fixture, "birch").await.0), (0, 1));
}
