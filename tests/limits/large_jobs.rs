//! A call that moves, deletes or returns jobs takes about 4 MiB of them, and the next calls take the rest.

use std::time::{Duration, Instant};

use evenkeel::{JobId, JobState, NewJob, Schedule, Timing, Waited};
use evenkeel_tests::{
    Act, Fixture, HOUR, PATIENCE, Work,
    scene::{add, queue, take},
};
use serde_json::json;

/// What each call takes of the jobs of [`with_large_jobs`].
const BATCHES: [i32; 4] = [5, 5, 2, 0];
const JOBS: usize = 12;

/// It has a megabyte, and is stored in a hundredth of that.
fn large() -> Work {
    Work::of("large", Act::Await("x".repeat(1_000_000)))
}

async fn with_large_jobs() -> (Fixture, Vec<JobId>) {
    let fixture = Fixture::new().await;
    let ids = fixture.client.enqueue_many(vec![large(); JOBS]).await.unwrap();
    (fixture, ids)
}

async fn with_running_jobs() -> Fixture {
    let (fixture, _) = with_large_jobs().await;
    while !take(&queue(&fixture), 4).await.is_empty() {}
    fixture
}

/// Due jobs with this text as the payload in their rows, as 0.1.0 stored them.
async fn add_scheduled(fixture: &Fixture, text: &str, jobs: usize) {
    let insert = format!(
        "insert into evenkeel._scheduled (id, created_at, run_at, priority, queue, kind, group_key, payload)
        select nextval('evenkeel._job_id'), now(), now(), 0, 'main', 'work', 'large', to_json({text}) from generate_series(1, {jobs})"
    );
    fixture.execute(&insert).await;
}

/// The answers of four calls.
async fn repeat(fixture: &Fixture, call: &str) -> Vec<i32> {
    let mut answers = Vec::new();
    for _ in BATCHES {
        answers.push(fixture.value(&format!("select {call}")).await);
    }
    answers
}

#[tokio::test]
async fn promotion_counts_payloads_as_they_are_read_and_takes_even_one_that_exceeds_a_batch() {
    let noise = "(select string_agg(md5(n::text), '') from generate_series(1, 2000) n)";
    for (text, jobs, batches) in
        [("repeat('x', 1000000)", 12, BATCHES), (noise, 140, [66, 66, 8, 0]), ("repeat('x', 5000000)", 2, [1, 1, 0, 0])]
    {
        let fixture = Fixture::new().await;
        add_scheduled(&fixture, text, jobs).await;
        assert_eq!(repeat(&fixture, "evenkeel._promote_due_jobs('{main}')").await, batches);
    }
}

#[tokio::test]
async fn promotion_does_not_count_payloads_that_stay_where_they_are() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![NewJob::new(&large()).delay(HOUR); JOBS]).await.unwrap();
    fixture.execute("update evenkeel._scheduled set run_at = now()").await;
    assert_eq!(repeat(&fixture, "evenkeel._promote_due_jobs('{main}')").await, [12, 0, 0, 0]);
}

#[tokio::test]
async fn a_small_job_that_is_due_behind_large_ones_is_in_the_first_batch() {
    let fixture = Fixture::new().await;
    add_scheduled(&fixture, "repeat('x', 1000000)", JOBS).await;
    let small = fixture.client.enqueue(&Work::of("small", Act::Nothing)).delay(HOUR).await.unwrap();
    fixture.execute("update evenkeel._scheduled set run_at = run_at - interval '2 hours'").await;
    fixture.execute("select evenkeel._promote_due_jobs('{main}')").await;
    assert_eq!((fixture.job(small).await.state(), fixture.count(JobState::Ready).await), (JobState::Ready, 6));
}

/// The timeout is set inside the statement, where it is read but does not run, so a slow machine cannot trip it.
#[tokio::test]
async fn under_a_short_statement_timeout_a_fetch_moves_less() {
    let fixture = Fixture::new().await;
    let enqueue =
        "select evenkeel.enqueue('work', to_jsonb(repeat('x', 64000)), 'main', null, run_at => now() + '1 hour')
        from generate_series(1, 200);
        update evenkeel._scheduled set run_at = now()";
    fixture.execute(enqueue).await;
    for (timeout, jobs) in [("100ms", 8), ("1min", 66), ("0", 66)] {
        let fetch = format!(
            "select (select count(*) from evenkeel.fetch('main', 1000) where timeout is not null)
            from set_config('statement_timeout', '{timeout}', true) timeout"
        );
        assert_eq!(fixture.value::<i64>(&fetch).await, jobs, "under {timeout}");
    }
}

#[tokio::test]
async fn fetched_jobs_are_rescued_in_batches() {
    let fixture = with_running_jobs().await;
    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert_eq!(repeat(&fixture, "evenkeel._rescue_unserved()").await, BATCHES);
}

#[tokio::test]
async fn the_jobs_of_dead_workers_are_rescued_in_batches_however_they_are_spread() {
    for (workers, batches) in [(1, BATCHES), (12, BATCHES), (4, [6, 6, 0, 0])] {
        let fixture = with_running_jobs().await;
        let hand_over = format!(
            "update evenkeel._running set expires_at = null, worker_id = id % {workers}, call_number = 1;
            insert into evenkeel._worker (id, name, slots, queue_ids, kinds, streams, stream_queue_ids, lease, expires_at, dead)
            select distinct worker_id, 'gone', 12, array[queue_id], '{{}}'::text[], '{{}}'::bytea[], '{{}}'::int[],
                interval '1 s', now(), true
            from evenkeel._running"
        );
        fixture.execute(&hand_over).await;
        assert_eq!(repeat(&fixture, "evenkeel._rescue_workers(array(select id from evenkeel._worker))").await, batches);
        assert_eq!(fixture.count(JobState::Ready).await, JOBS as i64);
    }
}

#[tokio::test]
async fn jobs_expire_in_batches() {
    let fixture = Fixture::new().await;
    for _ in 0..JOBS {
        fixture.client.enqueue(&large()).deadline_after(HOUR).await.unwrap();
    }
    fixture.execute("update evenkeel._deadline set check_at = now()").await;
    for (dead, has_more) in [(5, true), (10, true), (12, false)] {
        let says_more: bool = fixture.value("select (evenkeel._expire_overdue() <= 0) is true").await;
        assert_eq!((fixture.count(JobState::Dead).await, says_more), (dead, has_more));
    }
}

#[tokio::test]
async fn a_bulk_change_and_an_erasure_go_in_batches_and_reach_every_job() {
    let (fixture, ids) = with_large_jobs().await;
    let jobs = fixture.client.jobs().group("large");
    let mut totals = Vec::new();
    jobs.cancel().on_progress(|so_far| totals.push(so_far.jobs())).await.unwrap();
    assert_eq!(totals, [5, 10, 12]);

    let retried = jobs.retry().only(ids).patience(Duration::ZERO).await.unwrap();
    assert_eq!((retried.jobs(), retried.skipped()), (12, 0));
    let transactions = "select count(distinct xmin::text) from evenkeel._ready";
    assert_eq!(fixture.value::<i64>(transactions).await, 3);

    totals.clear();
    let erased = fixture.client.erase_group("large").on_progress(|so_far| totals.push(so_far.jobs())).await.unwrap();
    totals.dedup();
    assert!(erased.is_complete());
    assert_eq!(totals, [5, 10, 12]);
}

#[tokio::test]
async fn a_groups_schedules_are_erased_in_batches() {
    let fixture = Fixture::new().await;
    for number in 0..JOBS {
        let schedule = Schedule::new(format!("sync {number}"), Timing::every(HOUR).unwrap(), large());
        fixture.client.set_schedule(schedule).await.unwrap();
    }
    assert_eq!(repeat(&fixture, "evenkeel._erase_schedules('large', 1000)").await, BATCHES);
}

/// Small jobs that have succeeded long ago, each with an output of a megabyte.
async fn with_large_outputs() -> (Fixture, Vec<JobId>) {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "large", JOBS).await;
    fixture.client.jobs().group("large").cancel().await.unwrap();
    let succeed = "update evenkeel._finished
        set state = 'succeeded', output = to_json(repeat('x', 1000000)), finished_at = '2020-01-01'";
    fixture.execute(succeed).await;
    (fixture, ids)
}

#[tokio::test]
async fn the_purge_counts_outputs_and_goes_on_after_a_full_batch() {
    let (fixture, _) = with_large_outputs().await;
    assert_eq!(fixture.value::<i32>("select jobs from evenkeel.purge() where has_more").await, 5);
    assert_eq!(fixture.client.purge().await.unwrap(), 7);
}

#[tokio::test]
async fn waiters_get_their_outputs_in_batches_and_none_is_told_that_its_job_is_unfinished() {
    let (fixture, ids) = with_large_outputs().await;
    let look = "select count(*) from evenkeel._read_results(array(select id from evenkeel._finished), 200)";
    assert_eq!(fixture.value::<i64>(look).await, 5);

    let began_at = Instant::now();
    let waits =
        ids.iter().map(async |&id| match fixture.client.job(id).wait::<String>(Duration::ZERO).await.unwrap() {
            Waited::Succeeded(output) => assert_eq!(output.len(), 1_000_000),
            // A first look is waited for only so long, which a busy machine may exceed.
            Waited::TimedOut => {
                assert!(began_at.elapsed() >= Duration::from_secs(1), "job {id} was said to be unfinished")
            }
            other => panic!("job {id}: {other:?}"),
        });
    futures::future::join_all(waits).await;
}

#[tokio::test]
async fn a_page_of_jobs_ends_when_it_is_full_and_its_cursor_leads_to_the_rest() {
    for (fixture, ids) in [with_large_jobs().await, with_large_outputs().await] {
        let (mut pages, mut cursor) = (Vec::new(), None);
        while pages.is_empty() || cursor.is_some() {
            let page = fixture.client.jobs().list().oldest_first().time_limit(PATIENCE).after(cursor).await.unwrap();
            pages.push(page.items().iter().map(|job| job.id()).collect::<Vec<_>>());
            cursor = page.cursor();
        }
        assert_eq!(pages, ids.chunks(5).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_search_in_payloads_reads_a_batch_at_a_time_of_those_that_its_other_conditions_allow() {
    let (fixture, ids) = with_large_jobs().await;
    let small = add(&fixture, "small", 1).await;
    let search = fixture.client.jobs().payload_contains(&json!(["small"]));
    let first_step = search.list().oldest_first().time_limit(Duration::ZERO).await.unwrap();
    assert_eq!((first_step.items().len(), first_step.cursor()), (0, Some(ids[4])));
    assert_eq!(search.count().exact().await.unwrap().get(), 1);

    let in_its_group = search.group("small").list().oldest_first().time_limit(Duration::ZERO).await.unwrap();
    assert_eq!(in_its_group.items()[0].id(), small[0]);
}
