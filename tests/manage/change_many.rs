//! Changing all the jobs that match a filter.

use std::time::Duration;

use evenkeel::{ErrorKind, JobId, JobState};
use evenkeel_tests::{Act, Fixture, NodeSpec, VitalStep, within_patience};

use crate::manage::common::*;

#[tokio::test]
async fn each_change_takes_the_matching_jobs_that_it_applies_to() {
    let fixture = Fixture::new().await;
    let [scheduled, ready, running, succeeded, dead, cancelled] = add_one_of_each(&fixture, "acme").await;
    let spared = add_scheduled(&fixture, "other", 1).await[0];
    let acme = fixture.client.jobs().group("acme");
    let all_in = async |state| listed(&acme.clone().state(state)).await;

    assert_eq!(acme.run_now().await.unwrap().jobs(), 1);
    assert!(fixture.job(scheduled).await.run_at() + HOUR / 2 < fixture.job(spared).await.run_at());
    assert_eq!(acme.retry().await.unwrap().jobs(), 2);
    assert_eq!(all_in(JobState::Ready).await, [dead, cancelled, ready]);

    let changed = acme.cancel().await.unwrap();
    assert_eq!((changed.jobs(), changed.stopping(), changed.skipped()), (5, 1, 0));
    assert_eq!(all_in(JobState::Cancelled).await, [dead, cancelled, ready, scheduled]);
    assert_eq!(all_in(JobState::Succeeded).await, [succeeded]);

    let changed = acme.delete().await.unwrap();
    assert_eq!((changed.jobs(), changed.stopping()), (6, 1));
    assert_eq!((listed(&fixture.client.jobs()).await, orphans(&fixture).await), (vec![running, spared], 0));
}

#[tokio::test]
async fn a_filter_without_a_condition_changes_nothing_unless_it_says_all() {
    let fixture = Fixture::new().await;
    let ids = add_scheduled(&fixture, "acme", 2).await;
    let jobs = fixture.client.jobs();
    for change in [jobs.cancel(), jobs.retry(), jobs.run_now(), jobs.delete()] {
        let error = change.await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(".all()"), "{error}");
    }
    for nothing in [jobs.clone().ids(Vec::<JobId>::new()), jobs.clone().states([]), jobs.clone().group("other").all()] {
        assert_eq!(nothing.delete().await.unwrap().jobs(), 0);
    }
    assert_eq!(listed(&jobs).await, ids);
    assert_eq!(jobs.all().delete().await.unwrap().jobs(), 2);
}

#[tokio::test]
async fn a_change_that_cannot_apply_to_the_filters_states_is_refused() {
    let fixture = Fixture::new().await;
    let error = fixture.client.jobs().state(JobState::Succeeded).retry().await.unwrap_err().to_string();
    assert!(error.contains("dead or cancelled") && error.contains("succeeded"), "{error}");
}

#[tokio::test]
async fn many_jobs_are_changed_in_batches_that_are_reported() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 1500).await;
    add_scheduled(&fixture, "acme", 1000).await;
    let mut reports = Vec::new();
    let cancel = fixture.client.jobs().kind("work").cancel();
    let changed = cancel.on_progress(|so_far| reports.push(so_far.jobs())).await.unwrap();
    assert_eq!((changed.jobs(), reports), (2500, vec![1000, 2000, 2500]));
    assert_eq!(fixture.count(JobState::Cancelled).await, 2500);
}

#[tokio::test]
async fn a_change_ends_although_matching_jobs_keep_arriving() {
    let fixture = Fixture::new().await;
    add_scheduled(&fixture, "acme", 1001).await;
    let one_more_for_each = "create function evenkeel.arrive() returns trigger language plpgsql as $$
        begin
            perform evenkeel.enqueue('work', '0', 'main', 'acme', run_at => now() + interval '1 day');
            return null;
        end $$;
        create trigger arrive after update on evenkeel._scheduled for each row execute function evenkeel.arrive()";
    fixture.execute(one_more_for_each).await;

    let change = fixture.client.jobs().group("acme").run_now().on_progress(|so_far| assert!(so_far.jobs() <= 1001));
    assert_eq!(within_patience("the change's end", change).await.unwrap().jobs(), 1001);
    assert_eq!(fixture.count(JobState::Scheduled).await, 2002);
}

#[tokio::test]
async fn a_job_that_stays_locked_is_reported_and_holds_up_no_other() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 3).await;
    let mut connection = fixture.connection().await;
    let holder = connection.transaction().await.unwrap();
    fixture.client.job(ids[1]).cancel().on(&holder).await.unwrap();

    let changed = fixture.client.jobs().group("acme").delete().patience(Duration::ZERO).await.unwrap();
    assert_eq!((changed.jobs(), changed.skipped()), (2, 1));
    assert_eq!(listed(&fixture.client.jobs()).await, [ids[1]]);
}

#[tokio::test]
async fn retried_jobs_start_without_a_poll() {
    let fixture = Fixture::new().await;
    let ids = [add_dead(&fixture, "acme").await, add_dead(&fixture, "other").await];
    let _worker = unpolled(&fixture).spawn();
    let_first_polls_pass(&fixture).await;

    fixture.client.jobs().error_contains("paper").retry().await.unwrap();
    for id in ids {
        assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.attempt(), 1);
    }
}

#[tokio::test]
async fn a_cancel_ends_the_dead_jobs_that_hold_up_a_sequence_and_no_other_dead_ones() {
    let fixture = Fixture::new().await;
    let merely_dead = add_dead(&fixture, "acme").await;
    let step = |group: &str, act| VitalStep(Some(group.into()), "order".into(), act);
    let steps = ["acme", "birch"].map(|group| [step(group, Act::GiveUp), step(group, Act::Nothing)]).concat();
    let ids = fixture.client.enqueue_many(steps).await.unwrap();
    let _worker = NodeSpec { kinds: vec!["vital_step".into()], ..fixture.node() }.builder().start().await.unwrap();
    fixture.count_becomes(3, JobState::Dead).await;

    assert_eq!(fixture.client.jobs().group("acme").cancel().await.unwrap().jobs(), 2);
    assert_eq!(listed(&fixture.client.jobs().state(JobState::Cancelled)).await, ids[..2]);
    assert_eq!(fixture.client.jobs().state(JobState::Dead).cancel().await.unwrap().jobs(), 1);
    fixture.job_becomes(ids[3], JobState::Succeeded).await;
    assert_eq!(state(&fixture, merely_dead).await, Some(JobState::Dead));
}

#[tokio::test]
async fn a_preview_changes_nothing_and_a_change_can_keep_to_what_it_found() {
    let fixture = Fixture::new().await;
    let mut ids = add(&fixture, "acme", 2500).await;
    let other = add(&fixture, "other", 1).await[0];
    let acme = fixture.client.jobs().group("acme");
    let found = acme.cancel().preview().await.unwrap();
    ids.reverse();
    assert_eq!((found.ids(), found.is_complete()), (&ids[..], true));
    let first = acme.cancel().preview().up_to(2).await.unwrap();
    assert_eq!((first.ids(), first.is_complete()), (&ids[..2], false));

    let later = add(&fixture, "acme", 1).await[0];
    assert_eq!(acme.clone().ids([ids[0]]).cancel().only([ids[1], later]).await.unwrap().jobs(), 0);
    let mut reports = Vec::new();
    let cancel = acme.cancel().only(ids.iter().copied().chain([other, ids[0]]));
    cancel.on_progress(|so_far| reports.push(so_far.jobs())).await.unwrap();
    assert_eq!(reports, [999, 1999, 2500]);
    assert_eq!(listed(&fixture.client.jobs().state(JobState::Ready)).await, [other, later]);
}

#[tokio::test]
async fn a_filter_names_each_of_its_conditions() {
    let jobs = Fixture::new().await.client.jobs();
    assert_eq!(jobs.to_string(), "of any group, in any queue");
    let time = std::time::UNIX_EPOCH;
    let jobs =
        jobs.state(JobState::Dead).group("a\n").ungrouped().queue("q").queue("r").kind("k").sequence("s").ids([7]);
    let jobs = jobs.created_since(time).created_before(time).finished_since(time).finished_before(time);
    assert_eq!(
        jobs.payload_contains(&[1]).error_contains("ink").to_string().replace("1970-01-01T00:00:00.000000Z", "then"),
        "dead, of the group \"a\\n\" or no group, in the queue \"q\" or \"r\", of the kind \"k\", in the sequence \"s\", \
        with the id 7, enqueued since then, enqueued before then, finished since then, finished before then, \
        with [1] in the payload, with \"ink\" in an error"
    );
}
