//! Erasing a group.

use std::time::Duration;

use evenkeel::{Context, ErrorKind, Fetched, FetchedJob, JobState, NewJob, Schedule, Timing, Worker};
use evenkeel_tests::{Act, Elsewhere, Fixture, QUEUE, Work, eventually, within_patience};
use tokio::sync::watch;

use crate::manage::common::*;

#[tokio::test]
async fn a_group_is_erased_from_all_queues_in_batches_and_no_other_is_touched() {
    let fixture = Fixture::new().await;
    add_dead(&fixture, "acme").await;
    let mut spared = vec![add_dead(&fixture, "Acme").await];
    add(&fixture, "acme", 1500).await;
    add_scheduled(&fixture, "acme", 10).await;
    fixture.client.enqueue(&Elsewhere(Some("acme".into()), Act::Nothing)).await.unwrap();
    spared.extend(add(&fixture, "acme 2", 1).await);
    spared.push(fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap());

    let mut reports = Vec::new();
    let erase = fixture.client.erase_group("acme").patience(Duration::ZERO);
    let erased = erase.on_progress(|so_far| reports.push(so_far.jobs())).await.unwrap();
    assert_eq!((erased.jobs(), erased.is_complete(), reports[0]), (1512, true, 1000));
    assert_eq!((listed(&fixture.client.jobs()).await, orphans(&fixture).await), (spared.clone(), 0));
    assert_eq!(fixture.job(spared[0]).await.progress::<u8>().unwrap(), Some(1));
}

#[tokio::test]
async fn an_erasure_waits_for_a_handler_to_stop_while_other_groups_go_on() {
    let fixture = Fixture::new().await;
    let _worker = unpolled(&fixture).spawn();
    let id = start(&fixture, "acme", Act::Block("stop".into())).await;

    let impatient = fixture.client.erase_group("acme").patience(Duration::ZERO).await.unwrap();
    assert_eq!((impatient.jobs(), impatient.is_complete()), (1, false));

    let erase = tokio::spawn(fixture.client.erase_group("acme").patience(HOUR).into_future());
    let_first_polls_pass(&fixture).await;
    assert!(!erase.is_finished() && fixture.job(id).await.is_stopping());
    fixture.journal.open("stop");
    assert!(within_patience("the erasure", erase).await.unwrap().unwrap().is_complete());
    assert_eq!(state(&fixture, id).await, None);
}

#[tokio::test]
async fn a_job_that_a_handler_enqueues_as_it_stops_is_erased_too() {
    let fixture = Fixture::new().await;
    let (enqueued, follow_up) = watch::channel(None);
    let handler = move |job: Work, ctx: Context| {
        let enqueued = enqueued.clone();
        async move {
            let (stopping, runtime) = (ctx.clone(), tokio::runtime::Handle::current());
            let work = move || {
                runtime.block_on(async {
                    stopping.set_progress("begun").await.unwrap();
                    stopping.cancelled().await;
                    enqueued.send_replace(stopping.client().enqueue(&job).delay(HOUR).await.ok());
                });
            };
            ctx.spawn_blocking(work).await
        }
    };
    let _worker = Worker::builder(fixture.client.clone()).handler(handler).start().await.unwrap();
    let id = add(&fixture, "acme", 1).await[0];
    let has_begun = async || fixture.job(id).await.progress::<String>().unwrap().is_some();
    eventually("the work begins", has_begun).await;

    let erased = fixture.client.erase_group("acme").await.unwrap();
    assert!(follow_up.borrow().is_some());
    assert_eq!((erased.jobs(), erased.is_complete()), (2, true));
    assert_eq!((listed(&fixture.client.jobs()).await, orphans(&fixture).await), (vec![], 0));
}

#[tokio::test]
async fn a_job_that_is_being_retried_does_not_survive_the_erasure() {
    let fixture = Fixture::new().await;
    let id = add_dead(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let retry = connection.transaction().await.unwrap();
    fixture.client.job(id).retry().on(&retry).await.unwrap();

    assert!(!fixture.client.erase_group("acme").patience(Duration::ZERO).await.unwrap().is_complete());
    retry.commit().await.unwrap();
    assert_eq!(state(&fixture, id).await, Some(JobState::Ready));
    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
    assert!(!fixture.client.job(id).retry().await.unwrap());
}

#[tokio::test]
async fn settings_go_last_and_from_every_queue() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let running = add_fetched(&fixture, "acme").await;
    for group in ["acme", "other"] {
        client.queue(QUEUE).group(group).set_concurrency(3).await.unwrap();
        client.queue("paused").group(group).pause().await.unwrap();
        client.queue("snoozed").group(group).snooze(HOUR).await.unwrap();
        client.assign_tier(group, "pro").await.unwrap();
    }
    let owners = "select string_agg(key, ' ' order by key) from (
        select name from evenkeel._limit where scope = 'group'
        union all select group_key from evenkeel._snooze where until > now() + '5 minutes'
        union all select group_key from evenkeel._tier_member) setting(key)";

    assert!(!client.erase_group("acme").patience(Duration::ZERO).await.unwrap().is_complete());
    assert_eq!(fixture.value::<String>(owners).await, "acme acme acme acme other other other other");
    running.fail("stopped").await.unwrap();
    assert!(client.erase_group("acme").await.unwrap().is_complete());
    assert_eq!(fixture.value::<String>(owners).await, "other other other other");
}

#[tokio::test]
async fn a_missing_key_erases_nothing_and_an_unknown_group_is_complete() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    for key in [None, Some(""), Some("a\0")] {
        assert_eq!(fixture.client.erase_group(key).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
    let erased = fixture.client.erase_group(17).await.unwrap();
    assert_eq!((erased.jobs(), erased.is_complete()), (0, true));
    assert_eq!(state(&fixture, id).await, Some(JobState::Ready));
}

/// Begins an erasure of `acme` that cannot end, because of the job that is returned.
async fn begin_erasure(fixture: &Fixture) -> FetchedJob {
    let running = add_fetched(fixture, "acme").await;
    assert!(!fixture.client.erase_group("acme").patience(Duration::ZERO).await.unwrap().is_complete());
    running
}

/// The groups of the jobs that start when one of `acme` and one of `other` are added to the queue.
async fn starting_in(fixture: &Fixture, queue: &str) -> Vec<String> {
    let jobs = ["acme", "other"].map(|group| NewJob::from_json("any", queue, "0").group(group));
    fixture.client.enqueue_many(jobs).await.unwrap();
    let Fetched::Jobs(jobs) = fixture.client.queue(queue).fetch(9).await.unwrap() else { panic!("no job") };
    jobs.iter().map(|job| job.group().unwrap().to_owned()).collect()
}

fn each_second(group: &str) -> Schedule {
    Schedule::new("pulse", Timing::every(Duration::from_secs(1)).unwrap(), Work::of(group, Act::Nothing))
}

#[tokio::test]
async fn from_its_first_step_an_erasure_lets_nothing_start_even_in_a_new_queue_and_then_leaves_no_trace() {
    let fixture = Fixture::new().await;
    fixture.client.queue(QUEUE).set_group_concurrency(9).await.unwrap();
    fixture.client.set_schedule(each_second("acme")).await.unwrap();
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    holder.batch_execute(&fixture.sql("select from evenkeel._schedule for update")).await.unwrap();
    let erase = tokio::spawn(fixture.client.erase_group("acme").into_future());
    is_awaited(&fixture, &holder).await;

    for queue in [QUEUE, "new"] {
        assert_eq!(starting_in(&fixture, queue).await, ["other"]);
    }
    holder.rollback().await.unwrap();
    assert!(erase.await.unwrap().unwrap().is_complete());
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._snooze").await, 0);
    for queue in [QUEUE, "new", "newer"] {
        assert_eq!(starting_in(&fixture, queue).await, ["acme", "other"]);
    }
}

#[tokio::test]
async fn a_queue_that_is_being_created_as_the_erasure_begins_is_stopped_too() {
    let fixture = Fixture::new().await;
    let _running = add_fetched(&fixture, "acme").await;
    let mut connection = fixture.connection().await;
    let creator = connection.transaction().await.unwrap();
    fixture.client.queue("new").change().group_concurrency(5).on(&creator).await.unwrap();
    creator.batch_execute("set constraints all immediate").await.unwrap();

    let erase = tokio::spawn(fixture.client.erase_group("acme").patience(Duration::ZERO).into_future());
    is_awaited(&fixture, &creator).await;
    creator.commit().await.unwrap();
    assert!(!erase.await.unwrap().unwrap().is_complete());
    assert_eq!(starting_in(&fixture, "new").await, ["other"]);
}

#[tokio::test]
async fn a_fetch_that_holds_another_queue_does_not_keep_an_erasure_from_ending() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1).await;
    let held = fixture.client.queue("held");
    held.set_group_concurrency(1).await.unwrap();
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    assert!(matches!(held.fetch(1).on(&holder).await.unwrap(), Fetched::Empty));
    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
}

#[tokio::test]
async fn a_schedule_that_is_set_during_the_erasure_enqueues_nothing() {
    let fixture = Fixture::new().await;
    let _running = begin_erasure(&fixture).await;
    for group in ["acme", "other"] {
        fixture.client.set_schedule(each_second(group)).await.unwrap();
    }
    fixture.execute("update evenkeel._schedule set settled_until = now() - interval '1 second', due_at = now()").await;
    let _worker = fixture.node().builder().start().await.unwrap();

    let have_ticked =
        "select bool_and(settled_until >= (select min(created_at) from evenkeel.jobs where group_key = 'other'))
        is true from evenkeel._schedule";
    eventually("both schedules tick", async || fixture.value(have_ticked).await).await;
    assert_eq!(listed(&fixture.client.jobs().group("acme")).await.len(), 1);
}

#[tokio::test]
async fn the_stop_is_renewed_while_the_erasure_lasts_and_ends_by_itself_if_that_is_interrupted() {
    let fixture = Fixture::new().await;
    let _running = begin_erasure(&fixture).await;
    let time_passes = async |time: &str| {
        fixture.execute(&format!("update evenkeel._snooze set until = until - interval '{time}'")).await;
        fixture.execute(&format!("update evenkeel._account set wake_at = wake_at - interval '{time}'")).await;
    };
    time_passes("30 seconds").await;
    assert!(!fixture.client.erase_group("acme").patience(Duration::ZERO).await.unwrap().is_complete());
    time_passes("30 seconds").await;
    assert_eq!(starting_in(&fixture, QUEUE).await, ["other"]);

    time_passes("30 seconds").await;
    assert_eq!(starting_in(&fixture, QUEUE).await, ["acme", "acme", "other"]);
    assert_eq!(starting_in(&fixture, "new").await, ["acme", "other"]);
}
