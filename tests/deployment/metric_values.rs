//! Each metric after known work.

use std::time::{Duration, UNIX_EPOCH};

use evenkeel::{
    Context, Fetched, FetchedJob, Job,
    JobState::{Cancelled, Dead, Running, Scheduled, Succeeded},
    NewJob, Outcome, Queue,
};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, HOUR, Other, QUEUE, Work, eventually};
use serde::{Deserialize, Serialize};

use crate::deployment::{
    routine::{OFTEN, client, polling_worker, worker},
    scrape::{Scrape, assert_promtool_accepts, start_serving},
};

const STATES: [&str; 6] = ["scheduled", "ready", "running", "succeeded", "dead", "cancelled"];

fn jobs_by_state(scrape: &Scrape) -> [f64; 6] {
    STATES.map(|state| scrape.sum("evenkeel_jobs", &[("queue", QUEUE), ("state", state)]))
}

async fn enqueue_and_fetch(fixture: &Fixture, group: Option<&str>, jobs: u32) -> Vec<FetchedJob> {
    fixture.client.enqueue_many((0..jobs).map(|_| Work(group.map(Into::into), Act::Nothing))).await.unwrap();
    let Fetched::Jobs(jobs) = fixture.client.queue(QUEUE).fetch(jobs).await.unwrap() else { panic!("no jobs") };
    jobs
}

#[tokio::test]
async fn attempts_are_counted_by_outcome() {
    #[derive(Clone, Serialize, Deserialize, Job)]
    #[job(kind = "counted", queue = "counts", max_attempts = 3)]
    enum Counted {
        Succeed,
        Fail,
        GiveUp,
        Snooze,
        Hang,
    }
    async fn counted(job: Counted, ctx: Context) -> Outcome {
        match job {
            Counted::Succeed => Outcome::success(),
            Counted::Fail => Outcome::retry_after(Duration::ZERO, "no"),
            Counted::GiveUp => Outcome::give_up("never"),
            Counted::Snooze => Outcome::snooze(HOUR),
            Counted::Hang => Outcome::fail(ctx.cancelled().await),
        }
    }

    let fixture = Fixture::new().await;
    let worker = start_serving(worker(&fixture).handler(counted)).await;
    let jobs = [vec![Counted::Succeed; 5], vec![Counted::Fail; 2], vec![Counted::GiveUp], vec![Counted::Snooze; 2]];
    fixture.client.enqueue_many(jobs.concat()).await.unwrap();
    let hung = fixture.client.enqueue(&Counted::Hang).await.unwrap();
    fixture.client.enqueue(&Counted::Succeed).max_attempts(0).await.unwrap_err();
    fixture.job_becomes(hung, Running).await;
    fixture.client.job(hung).cancel().await.unwrap();
    for (jobs, state) in [(5, Succeeded), (3, Dead), (2, Scheduled), (1, Cancelled)] {
        fixture.count_becomes(jobs, state).await;
    }

    let is_answered = async || Scrape::of(&worker).await.sum("evenkeel_attempts_total", &[]) >= 15.0;
    eventually("every report is answered", is_answered).await;
    let scrape = Scrape::of(&worker).await;
    let labels @ [queue, kind] = [("queue", "counts"), ("kind", "counted")];
    let outcomes = ["succeeded", "failed", "dead", "snoozed", "cancelled", "interrupted"];
    let ended = outcomes.map(|outcome| scrape.sum("evenkeel_attempts_total", &[queue, kind, ("outcome", outcome)]));
    assert_eq!(ended, [5.0, 4.0, 3.0, 2.0, 1.0, 0.0]);
    assert_eq!(scrape.sum("evenkeel_jobs_enqueued_total", &labels), 11.0);
    assert_eq!(scrape.sum("evenkeel_job_wait_duration_seconds_count", &labels), 15.0);
    assert_eq!(scrape.sum("evenkeel_attempt_duration_seconds_count", &labels), 15.0);
    assert_eq!(scrape.sum("evenkeel_attempts_total", &[("kind", "work")]), 0.0);
    for untroubled in ["evenkeel_jobs_rescued_total", "evenkeel_database_errors_total", "evenkeel_slots_in_use"] {
        assert_eq!(scrape.sum(untroubled, &[]), 0.0, "{untroubled}");
    }
    assert_promtool_accepts(&worker).await;
}

#[tokio::test]
async fn histograms_hold_the_times_of_waiting_running_and_claiming() {
    let mut fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work(None, Act::Sleep(300))).await.unwrap();
    fixture
        .execute("update evenkeel._ready set created_at = now() - interval '1 day', run_at = now() - interval '400s'")
        .await;
    let link = Link::to(&fixture.url);
    link.set_delay(Duration::from_millis(30));
    fixture.client = client(link.url(), fixture.client.schema());
    let worker = start_serving(worker(&fixture)).await;
    fixture.job_becomes(id, Succeeded).await;

    let scrape = Scrape::of(&worker).await;
    let up_to = |what, bound| scrape.sum(&format!("evenkeel_{what}_duration_seconds_bucket"), &[("le", bound)]);
    assert_eq!((up_to("job_wait", "300"), up_to("job_wait", "900")), (0.0, 1.0));
    assert_eq!((up_to("attempt", "0.25"), up_to("attempt", "60")), (0.0, 1.0));
    assert!(up_to("claim", "0.025") == 0.0 && up_to("claim", "60") >= 1.0);
    assert!((400.0..500.0).contains(&scrape.sum("evenkeel_job_wait_duration_seconds_sum", &[])));
}

#[tokio::test]
async fn slots_in_use_follow_the_running_handlers() {
    let fixture = Fixture::new().await;
    let worker = start_serving(worker(&fixture).slots(5)).await;
    fixture.client.enqueue_many(vec![Work(None, Act::Await("go".into())); 3]).await.unwrap();
    fixture.journal.wait_for(3, Event::Started).await;
    let scrape = Scrape::of(&worker).await;
    assert_eq!((scrape.sum("evenkeel_slots_in_use", &[]), scrape.sum("evenkeel_slots", &[])), (3.0, 5.0));
    fixture.journal.open("go");
    fixture.count_becomes(3, Succeeded).await;
    assert_eq!(Scrape::of(&worker).await.sum("evenkeel_slots_in_use", &[]), 0.0);
}

#[tokio::test]
async fn gauges_show_the_whole_cluster_from_the_start() {
    let fixture = Fixture::new().await;
    let (client, job) = (&fixture.client, Work(None, Act::Nothing));
    for fetched in enqueue_and_fetch(&fixture, None, 3).await {
        fetched.complete().await.unwrap();
    }
    for fetched in enqueue_and_fetch(&fixture, None, 4).await {
        fetched.finish(Outcome::give_up("no")).await.unwrap();
    }
    for id in client.enqueue_many(vec![job.clone(); 5]).await.unwrap() {
        client.job(id).cancel().await.unwrap();
    }
    client.enqueue_many(vec![NewJob::new(&job).delay(HOUR); 6]).await.unwrap();
    client.queue(QUEUE).group("small").set_concurrency(1).await.unwrap();
    for (group, jobs) in [(Some("full"), 2), (Some("small"), 1), (Some("roomy"), 1), (None, 3)] {
        enqueue_and_fetch(&fixture, group, jobs).await;
    }
    client.queue(QUEUE).set_group_concurrency(2).await.unwrap();
    let ready = client.enqueue_many(vec![Work::of("full", Act::Nothing); 8]).await.unwrap();
    fixture
        .execute(&format!("update evenkeel._ready set run_at = now() - interval '1000s' where id = {}", ready[3]))
        .await;

    let worker = start_serving(worker(&fixture)).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_groups_at_limit", &[]).await;
    assert_eq!(jobs_by_state(&scrape), [6.0, 8.0, 7.0, 3.0, 4.0, 5.0]);
    assert_eq!(scrape.sum("evenkeel_groups_at_limit", &[("queue", QUEUE)]), 2.0);
    assert!((1000.0..1100.0).contains(&scrape.sum("evenkeel_oldest_wait_seconds", &[("queue", QUEUE)])));
}

#[tokio::test]
async fn gauges_are_refreshed_however_seldom_the_worker_polls() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    let worker = start_serving(worker(&fixture).listen(false).queue(Queue::new(QUEUE).group_concurrency(0))).await;
    Scrape::once_positive(&worker, "evenkeel_oldest_wait_seconds", &[]).await;

    fixture.client.job(id).cancel().await.unwrap();
    let scrape = Scrape::once_positive(&worker, "evenkeel_jobs", &[("state", "cancelled")]).await;
    assert_eq!(jobs_by_state(&scrape), [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(scrape.sum("evenkeel_oldest_wait_seconds", &[]), 0.0);
}

#[tokio::test]
async fn workers_share_a_recent_count_of_their_queue() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).await.unwrap();
    // One transaction, so that the second look comes straight after the first.
    let counts = format!(
        "create table evenkeel.seen as select 1 as look, (evenkeel._read_gauge_figures(array['{QUEUE}']))[1] as figures;
        select evenkeel.enqueue('work', 'null', '{QUEUE}', null);
        insert into evenkeel.seen select 2, (evenkeel._read_gauge_figures(array['{QUEUE}']))[1];
        update evenkeel._census set taken_at = taken_at - interval '5 seconds';
        insert into evenkeel.seen select 3, (evenkeel._read_gauge_figures(array['{QUEUE}']))[1];"
    );
    fixture.execute(&counts).await;
    let ready = "select array_agg((figures ->> 'ready')::int order by look) from evenkeel.seen";
    assert_eq!(fixture.value::<Vec<i32>>(ready).await, [0, 0, 1]);
}

#[tokio::test]
async fn a_worker_does_not_wait_for_another_that_is_counting() {
    let fixture = Fixture::new().await;
    fixture.client.queue(QUEUE).set_group_concurrency(1).await.unwrap();
    fixture.client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).await.unwrap();
    let mut connection = fixture.connection().await;
    let counting = connection.transaction().await.unwrap();
    counting
        .batch_execute(&fixture.sql(&format!("select (evenkeel._read_gauge_figures(array['{QUEUE}']))[1]")))
        .await
        .unwrap();

    let worker = start_serving(worker(&fixture)).await;
    evenkeel_tests::scene::let_first_polls_pass(&fixture).await;
    let scrape = Scrape::of(&worker).await;
    assert_eq!((scrape.try_sum("evenkeel_jobs", &[]), scrape.sum("evenkeel_database_errors_total", &[])), (None, 0.0));
    counting.rollback().await.unwrap();
    Scrape::once_positive(&worker, "evenkeel_jobs", &[("state", "scheduled")]).await;
}

#[tokio::test]
async fn demand_leaves_out_what_limits_hold_back() {
    let fixture = Fixture::new().await;
    for (group, jobs) in [("flood", 50), ("small", 1), ("stopped", 5)] {
        fixture.client.enqueue_many(vec![Other(Some(group.into()), Act::Nothing); jobs]).await.unwrap();
    }
    fixture.client.queue(QUEUE).group("stopped").set_concurrency(0).await.unwrap();
    let worker = start_serving(worker(&fixture).queue(Queue::new(QUEUE).group_concurrency(2))).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_demand", &[]).await;
    let gauges = ["evenkeel_demand", "evenkeel_demand_capped", "evenkeel_groups_at_limit"];
    assert_eq!(gauges.map(|name| scrape.sum(name, &[("queue", QUEUE)])), [3.0, 0.0, 1.0]);
}

#[tokio::test]
async fn counts_are_capped() {
    let fixture = Fixture::new().await;
    let job = NewJob::new(&Work::of("acme", Act::Nothing));
    let jobs = [job.clone().delay(HOUR), job].into_iter().cycle().take(2 * 10_050);
    fixture.client.enqueue_many(jobs).await.unwrap();
    let history = "insert into evenkeel._finished
            (id, state, finished_at, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, payload)
        select -id, 'dead', now(), created_at, run_at, 1, 0, 0, queue, kind, group_key, payload from evenkeel._ready";
    fixture.execute(history).await;
    fixture.execute("update evenkeel._ready set run_at = now() - interval '1000s' where id = 2").await;

    let worker = start_serving(worker(&fixture).queue(Queue::new(QUEUE).group_concurrency(0))).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_oldest_wait_seconds", &[]).await;
    assert_eq!(jobs_by_state(&scrape), [10_000.0, 10_000.0, 0.0, 0.0, 10_000.0, 0.0]);
    assert!(scrape.sum("evenkeel_oldest_wait_seconds", &[]) >= 1000.0);
}

#[tokio::test]
async fn the_time_of_the_last_death_is_known_beyond_the_cap() {
    let fixture = Fixture::new().await;
    let history = "insert into evenkeel._finished
            (id, state, finished_at, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, payload)
        select -n, case when n <= 10050 then 'dead' else 'cancelled' end::evenkeel._final_state,
            date_trunc('second', now()) - (20000 - n) * interval '1s', now(), now(), 1, 0, 0, 'main', 'work', '', '1'
        from generate_series(1, 10051) n";
    fixture.execute(history).await;
    let died_at = "select date_part('epoch', finished_at) from evenkeel._finished where id = -10050";
    let worker = start_serving(worker(&fixture)).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_last_death_timestamp_seconds", &[]).await;
    assert_eq!(scrape.sum("evenkeel_last_death_timestamp_seconds", &[]), fixture.value::<f64>(died_at).await);
}

#[tokio::test]
async fn a_claim_on_a_locked_queue_counts_as_busy_and_not_as_an_error() {
    let fixture = Fixture::new().await;
    fixture.client.queue(QUEUE).set_group_concurrency(2).await.unwrap();
    fixture.client.enqueue_many(vec![Work::of("acme", Act::Nothing); 2]).await.unwrap();
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    assert!(matches!(fixture.client.queue(QUEUE).fetch(1).on(&transaction).await.unwrap(), Fetched::Jobs(_)));

    let worker = start_serving(worker(&fixture)).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_claims_busy_total", &[("queue", QUEUE)]).await;
    assert_eq!(scrape.sum("evenkeel_database_errors_total", &[]), 0.0);
}

#[tokio::test]
async fn rescued_jobs_are_counted() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![Work(None, Act::Nothing); 3]).await.unwrap();
    let _abandoned = fixture.client.queue(QUEUE).fetch(2).lease(OFTEN).await.unwrap();
    let worker = start_serving(polling_worker(&fixture)).await;
    fixture.count_becomes(3, Succeeded).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_jobs_rescued_total", &[]).await;
    assert_eq!(scrape.sum("evenkeel_jobs_rescued_total", &[]), 2.0);
    let rescued_at = UNIX_EPOCH + Duration::from_secs_f64(scrape.sum("evenkeel_last_rescue_timestamp_seconds", &[]));
    assert!(rescued_at.elapsed().unwrap() < HOUR);
}

#[tokio::test]
async fn a_failed_call_is_one_database_error_of_its_task() {
    let mut fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    let link = Link::to(&fixture.url);
    let lost = link.lose_reply_to("_exchange");
    fixture.client = client(link.url(), fixture.client.schema());
    let worker = start_serving(worker(&fixture)).await;
    lost.happened().await;
    fixture.job_becomes(id, Succeeded).await;
    let scrape = Scrape::of(&worker).await;
    assert_eq!(scrape.sum("evenkeel_database_errors_total", &[("task", "claim")]), 1.0);
    assert_eq!(scrape.sum("evenkeel_database_errors_total", &[]), 1.0);
}

#[tokio::test]
async fn a_lapsed_lease_and_the_attempt_that_it_interrupts_are_counted() {
    let mut fixture = Fixture::new().await;
    fixture.client.enqueue(&Work(None, Act::Await("never".into()))).await.unwrap();
    let link = Link::to(&fixture.url);
    fixture.client = client(link.url(), fixture.client.schema());
    let worker = start_serving(worker(&fixture).lease(Duration::from_secs(2))).await;
    let is_running = async || Scrape::of(&worker).await.sum("evenkeel_slots_in_use", &[]) == 1.0;
    eventually("the handler runs", is_running).await;
    link.silence();
    Scrape::once_positive(&worker, "evenkeel_lease_lapses_total", &[]).await;
    let scrape = Scrape::once_positive(&worker, "evenkeel_attempts_total", &[("outcome", "interrupted")]).await;
    assert_eq!(scrape.sum("evenkeel_attempts_total", &[("outcome", "failed")]), 0.0);
}
