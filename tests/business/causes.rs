//! What holds jobs back, in figures and in words.

use evenkeel::{
    JobEdit, JobState, Outcome, Rate, Worker,
    observe::{DelayCause, HeldBack, Reason},
};
use evenkeel_tests::{Act, Fixture, Work, assert_says};
use evenkeel_tests::{
    HOUR,
    scene::{add, add_held, queue, reasons, started, take},
};

use super::edits::sequence;

/// A worker that serves the queue, and whose only slot is taken.
async fn full_worker(fixture: &Fixture) -> Worker {
    let id = add_held(fixture, "filler", 1).await[0];
    let worker = fixture.node().builder().handler(evenkeel_tests::step).slots(1).headroom(0).start().await.unwrap();
    started(fixture, id).await;
    worker
}

async fn held_back(fixture: &Fixture) -> String {
    let info = queue(fixture).get().await.unwrap().unwrap();
    let causes = HeldBack::ALL.iter().filter(|&&cause| info.held_back(cause).get() > 0);
    causes.map(|&cause| format!("{} {}", cause.as_str(), info.held_back(cause))).collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn each_ready_job_counts_under_what_holds_it_back() {
    let fixture = Fixture::new().await;
    let (client, main, _worker) = (&fixture.client, queue(&fixture), full_worker(&fixture).await);
    assert_eq!(held_back(&fixture).await, "");
    client.group("held").hold("unpaid").await.unwrap();
    main.group("paused").pause().await.unwrap();
    main.group("snoozed").snooze(HOUR).await.unwrap();
    main.group("limited").set_concurrency(2).await.unwrap();
    main.group("slow").set_rate(Rate::per_hour(1)).await.unwrap();
    client.resource("api").set_concurrency(1).await.unwrap();
    for (jobs, group) in (1..).zip(["held", "paused", "snoozed", "limited", "slow", "free"]) {
        add(&fixture, group, jobs).await;
    }
    sequence(&fixture, "s", 3).await;
    fixture.execute("select evenkeel.enqueue('unknown', '{}', 'main', 'acme')").await;
    fixture.execute(r#"select evenkeel.enqueue('work', '{}', 'main', 'user', uses => '[{"resource": "api"}]') from generate_series(1, 8)"#).await;
    let groups = "group_held 1, group_paused 2, group_snoozed 3, unserved 1, sequence 2, resource 7, group_at_limit 2, group_throttled 4";
    assert_eq!(held_back(&fixture).await, groups);

    main.set_concurrency(3).await.unwrap();
    assert_eq!(held_back(&fixture).await, format!("{groups}, queue_at_limit 9"));
    main.set_rate(Rate::per_hour(1)).await.unwrap();
    assert_eq!(held_back(&fixture).await, format!("{groups}, queue_throttled 10"));
    main.pause().await.unwrap();
    assert_eq!(held_back(&fixture).await, "queue_paused 33");
}

#[tokio::test]
async fn a_backlog_hides_no_other_groups_cause() {
    let fixture = Fixture::new().await;
    let _worker = full_worker(&fixture).await;
    queue(&fixture).group("a").set_concurrency(0).await.unwrap();
    queue(&fixture).group("b").pause().await.unwrap();
    add(&fixture, "a", 11_000).await;
    add(&fixture, "b", 3).await;
    assert_eq!(held_back(&fixture).await, "group_paused 3+, group_at_limit 5000+");
}

#[tokio::test]
async fn snoozes_are_counted_and_a_backoff_is_told_from_a_delay() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(HOUR).await.unwrap();
    let cause = async || match reasons(&fixture, id).await[0] {
        Reason::NotDue { cause, .. } => cause,
        ref other => panic!("{other}"),
    };
    assert_eq!(cause().await, DelayCause::Delay);
    let failure = || Outcome::retry_after(HOUR, "down");
    for (outcome, expected) in [
        (Outcome::snooze(HOUR), DelayCause::Snooze),
        (failure(), DelayCause::Backoff),
        (Outcome::snooze(HOUR), DelayCause::Snooze),
        (failure(), DelayCause::Backoff),
    ] {
        fixture.client.job(id).run_now().await.unwrap();
        take(&queue(&fixture), 1).await[0].finish(outcome).await.unwrap();
        assert_eq!(cause().await, expected);
    }
    assert_says(&reasons(&fixture, id).await[0], "It has failed, and is retried at 20");
    fixture.client.job(id).edit(JobEdit::new().delay(HOUR * 2)).await.unwrap();
    assert_eq!(cause().await, DelayCause::Delay);

    fixture.client.job(id).run_now().await.unwrap();
    take(&queue(&fixture), 1).await[0].complete().await.unwrap();
    assert_eq!(fixture.job_becomes(id, JobState::Succeeded).await.snoozes(), 2);
}

#[tokio::test]
async fn explain_counts_the_jobs_of_its_group_that_are_ahead() {
    let fixture = Fixture::new().await;
    add(&fixture, "birch", 5).await;
    let jobs = add(&fixture, "acme", 1500).await;
    let last = async |id| reasons(&fixture, id).await.pop().unwrap();
    assert!(matches!(last(jobs[0]).await, Reason::QueueUnserved { .. }));
    fixture.client.enqueue(&evenkeel_tests::Other(Some("acme".into()), Act::Nothing)).priority(1).await.unwrap();
    assert_eq!(last(jobs[3]).await.to_string(), "4 jobs of its group are ahead of it.");
    assert_eq!(last(jobs[1499]).await.to_string(), "At least 1000 jobs of its group are ahead of it.");
}

#[tokio::test]
async fn a_group_whose_jobs_fail_is_explained_by_its_next_retry() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    assert_eq!(acme.explain().await.unwrap(), None);
    fixture.client.enqueue(&Work::of("acme", Act::Nothing)).delay(HOUR * 720).await.unwrap();
    let jobs = add(&fixture, "acme", 3).await;
    for (hours, job) in [3, 1, 2].into_iter().zip(take(&queue(&fixture), 3).await) {
        job.finish(Outcome::retry_after(HOUR * hours, format!("down for {hours}"))).await.unwrap();
    }
    let why = acme.explain().await.unwrap().unwrap();
    assert!(matches!(why.reasons(), [Reason::GroupFailing { jobs: 3, .. }, Reason::QueueUnserved { .. }]), "{why}");
    assert_eq!(why.job(), jobs[1]);
    assert_says(why, "Its error: down for 1");
}

#[tokio::test]
async fn between_an_end_and_the_next_claim_the_cause_is_still_the_limit() {
    let fixture = Fixture::new().await;
    let (acme, _worker) = (queue(&fixture).group("acme"), full_worker(&fixture).await);
    acme.set_concurrency(2).await.unwrap();
    add(&fixture, "acme", 10).await;
    let first_reason = async || acme.explain().await.unwrap().unwrap().reasons()[0].clone();
    assert!(matches!(first_reason().await, Reason::AwaitingSlot { .. }));

    for job in take(&queue(&fixture), 2).await {
        job.complete().await.unwrap();
    }
    // So that they have just ended, however slow the machine is.
    fixture.execute("update evenkeel._finished set finished_at = finished_at + interval '1 hour'").await;
    assert!(matches!(first_reason().await, Reason::GroupAtLimit { limit: 2, running: 0, .. }));
    fixture.execute("update evenkeel._finished set finished_at = finished_at - interval '2 hours'").await;
    assert!(matches!(first_reason().await, Reason::AwaitingSlot { .. }));
}
