//! Erasing a group.

use std::time::Duration;

use evenkeel::{Context, ErrorKind, JobState, Worker};
use evenkeel_tests::{Act, Elsewhere, Fixture, QUEUE, Work, eventually, within_patience};
use tokio::sync::watch;

use crate::common::*;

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
    let_a_turn_pass(&fixture).await;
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
        union all select group_key from evenkeel._snooze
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
