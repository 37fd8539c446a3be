//! A job snoozes its key.

use evenkeel::{JobState, Outcome, OutcomeKind, Use, observe::Reason};
use evenkeel_tests::{Act, Event, Fixture, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{all_succeed, assert_busy, ids, let_a_claim_pass, queue, take},
};

use super::{
    common::{add, add_many, key, using},
    scene::{elsewhere, let_time_pass, limit, reasons, spawn, take_all},
};

#[tokio::test]
async fn no_job_of_a_snoozed_key_starts_in_any_queue_and_other_keys_go_on() {
    let fixture = Fixture::new().await;
    limit(&fixture, "provider", 1).await;
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
    let refused = using([key("provider", "a")], Act::SnoozeResource("provider".into(), 3_600_000).once());
    let mut of_a = vec![add(&fixture, refused).await];
    fixture.journal.wait_for(2, Event::Started).await;
    of_a.extend(add_many(&fixture, using([key("provider", "a")], Act::Nothing), 2).await);
    of_a.extend(add_many(&fixture, elsewhere([key("provider", "a")], Act::Nothing), 2).await);
    eventually("the snooze", async || {
        matches!(reasons(&fixture, of_a[0]).await[..], [Reason::ResourceSnoozed { .. }, ..])
    })
    .await;
    all_succeed(&fixture, &add_many(&fixture, elsewhere([key("provider", "b")], Act::Nothing), 3).await).await;
    let_a_claim_pass(&fixture).await;

    let snoozed = fixture.job(of_a[0]).await;
    assert_eq!((snoozed.state(), snoozed.attempt(), snoozed.failures().len()), (JobState::Ready, 0, 0));
    assert_eq!(fixture.journal.all(Event::Started).iter().filter(|record| of_a.contains(&record.id)).count(), 1);
    fixture.client.resource("provider").key("a").resume().await.unwrap();
    all_succeed(&fixture, &of_a).await;
}

#[tokio::test]
async fn a_worker_starts_the_jobs_of_a_key_when_its_snooze_ends() {
    let fixture = Fixture::new().await;
    limit(&fixture, "provider", 1).await;
    let _nodes = spawn(&fixture, &[&["work"]]).await;
    let id = add(&fixture, using([Use::new("provider")], Act::SnoozeResource("provider".into(), 300).once())).await;
    all_succeed(&fixture, &[id]).await;
    let starts = fixture.journal.all(Event::Started);
    assert!((starts[2].at - starts[1].at).as_millis() >= 300);
}

#[tokio::test]
async fn no_claim_slips_past_a_snooze_that_is_being_recorded() {
    let fixture = Fixture::new().await;
    limit(&fixture, "provider", 5).await;
    add(&fixture, using([Use::new("provider")], Act::Nothing)).await;
    let refused = take_all(&fixture).await;
    add(&fixture, elsewhere([Use::new("provider")], Act::Nothing)).await;

    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    refused[0].finish(Outcome::snooze_resource("provider", HOUR)).on(&transaction).await.unwrap();
    assert_busy(fixture.client.queue("elsewhere").fetch(1).await.unwrap());
    transaction.commit().await.unwrap();
    assert_eq!(ids(&take(&fixture.client.queue("elsewhere"), 1).await), []);
}

#[tokio::test]
async fn sql_snoozes_each_key_that_the_job_has_of_that_resource() {
    let fixture = Fixture::new().await;
    limit(&fixture, "account", 1).await;
    limit(&fixture, "gpu", 1).await;
    let transfer =
        add(&fixture, using([key("account", "a"), key("account", "b"), Use::new("gpu")], Act::Nothing)).await;
    let job = take_all(&fixture).await.remove(0);
    let snooze = |rest: &str| format!("select evenkeel.snooze({}, {}, '1 hour', {rest})", job.id(), job.claim_token());
    for (rest, fault) in [
        ("resource => 'acount'", "does not use the resource \"acount\""),
        ("resource => 'account', whole_group => true", "not both"),
    ] {
        let error = fixture.connection().await.batch_execute(&fixture.sql(&snooze(rest))).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains(fault), "{error:?}");
    }
    assert!(fixture.value::<bool>(&snooze("resource => 'account'")).await);
    assert!(!fixture.value::<bool>(&snooze("resource => 'account'")).await);

    add(&fixture, using([key("account", "b")], Act::Nothing)).await;
    let free = add(&fixture, using([key("account", "c"), Use::new("gpu")], Act::Nothing)).await;
    let taken = take_all(&fixture).await;
    assert_eq!(ids(&taken), [free]);
    taken[0].complete().await.unwrap();
    let_time_pass(&fixture, HOUR).await;
    assert_eq!(take_all(&fixture).await.len(), 1);
    assert!(fixture.job(transfer).await.failures().is_empty());
}

#[tokio::test]
async fn snoozing_a_resource_that_the_job_does_not_use_fails_the_attempt() {
    let outcome = Outcome::snooze_resource("provder", HOUR);
    assert_eq!((outcome.kind(), outcome.error(), outcome.delay()), (OutcomeKind::SnoozedResource, None, Some(HOUR)));
    let fixture = Fixture::new().await;
    let fetched = add(&fixture, using([], Act::Nothing)).await;
    take(&queue(&fixture), 1).await[0].finish(outcome).await.unwrap();
    let _nodes = spawn(&fixture, &[&["work"]]).await;
    let handled = add(&fixture, using([], Act::SnoozeResource("provder".into(), 3_600_000))).await;

    for id in [fetched, handled] {
        let job = fixture.job_becomes(id, JobState::Scheduled).await;
        assert_eq!(job.failures()[0].error(), format!("cannot snooze: job {id} does not use the resource \"provder\""));
    }
}
