//! The jobs of a sequence run one at a time, in the order of their ids.

use std::time::Duration;

use evenkeel::{JobId, JobState, NewJob};
use evenkeel_tests::{Act, Fixture, NodeSpec, Step, VitalStep, Work, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{add, all_succeed, assert_empty, ids, let_a_claim_pass, queue, started, take},
};

use crate::controls::common::{
    add_steps, assert_untouched, one_at_a_time, only, serving, spawn, starts, step, vital_step,
};

#[tokio::test]
async fn sequences_keep_their_order_on_three_processes_through_retries_and_snoozes() {
    const SEQUENCES: usize = 6;
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    let _nodes = spawn(&fixture, 3, serving(&fixture, &["work", "step"])).await;
    let setbacks = [Act::Fail, Act::RetryAfter(40), Act::Snooze(40), Act::SnoozeGroup(20)].map(Act::once);
    let acts = setbacks.into_iter().flat_map(|setback| [setback, Act::Sleep(3)]);
    let steps =
        acts.flat_map(|act| (0..SEQUENCES).map(move |n| Step(Some((n % 2).to_string()), n.to_string(), act.clone())));
    let all = fixture.client.enqueue_many(steps).await.unwrap();
    all_succeed(&fixture, &all).await;

    for sequence in 0..SEQUENCES {
        let ids: Vec<_> = all.iter().copied().skip(sequence).step_by(SEQUENCES).collect();
        let expected: Vec<_> = ids.chunks(2).flat_map(|pair| [pair[0], pair[0], pair[1]]).collect();
        assert_eq!(one_at_a_time(&fixture, &ids), expected);
    }
    assert!(fixture.journal.peak("0").max(fixture.journal.peak("1")) <= 2);
}

#[tokio::test]
async fn a_sequence_passes_at_once_between_workers_of_different_kinds() {
    let fixture = Fixture::new().await;
    let _steps = spawn(&fixture, 1, serving(&fixture, &["work", "step"])).await;
    let _vital_steps = spawn(&fixture, 1, serving(&fixture, &["vital_step"])).await;
    let pair = [NewJob::new(&step(Act::Sleep(2))), NewJob::new(&vital_step(Act::Sleep(2)))];
    let ids = fixture.client.enqueue_many(pair.into_iter().cycle().take(12)).await.unwrap();
    all_succeed(&fixture, &ids).await;
    assert_eq!(one_at_a_time(&fixture, &ids), ids);
}

#[tokio::test]
async fn a_step_of_a_kind_that_nobody_serves_holds_up_the_rest() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue(&vital_step(Act::Nothing)).await.unwrap();
    add_steps(&fixture, 1).await;
    assert_empty(queue(&fixture).fetch(9).kind::<Step>().await.unwrap());
}

#[tokio::test]
async fn the_step_of_a_killed_worker_runs_again_before_the_next() {
    let fixture = Fixture::new().await;
    let mut ids = vec![fixture.client.enqueue(&step(Act::Await("go".into()))).await.unwrap()];
    ids.extend(add_steps(&fixture, 2).await);
    let spec = NodeSpec { poll_interval: None, ..serving(&fixture, &["step"]) };
    let mut victim = NodeSpec { lease: Some(Duration::from_secs(2)), ..spec.clone() }.spawn();
    started(&fixture, ids[0]).await;
    victim.kill().await;
    let before = starts(&fixture, &ids).len();
    let _survivors = [spec.spawn(), spec.spawn()];

    eventually("the rescue", async || starts(&fixture, &ids).len() > before).await;
    fixture.journal.open("go");
    all_succeed(&fixture, &ids).await;
    assert_eq!(starts(&fixture, &ids)[before..], ids);
}

#[tokio::test]
async fn a_priority_does_not_reorder_a_sequence_but_ranks_its_first_job_in_the_group() {
    let fixture = Fixture::new().await;
    let plain = add(&fixture, "acme", 1).await[0];
    let steps = [-1, 9].map(|priority| NewJob::new(&step(Act::Nothing)).priority(priority));
    let steps = fixture.client.enqueue_many(steps).await.unwrap();
    let later = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).priority(-2).await.unwrap();

    for expected in [plain, steps[0], steps[1], later] {
        let jobs = take(&queue(&fixture), 1).await;
        assert_eq!(ids(&jobs), [expected]);
        jobs[0].complete().await.unwrap();
    }
}

#[tokio::test]
async fn a_sequence_belongs_to_one_group() {
    let fixture = Fixture::new().await;
    let keys = [(Some("a"), "bc"), (Some("ab"), "c"), (Some("b"), "bc"), (Some("a"), "BC"), (None, "abc")];
    let steps = keys.map(|(group, key)| Step(group.map(str::to_owned), key.into(), Act::Nothing));
    let firsts = fixture.client.enqueue_many(steps.clone()).await.unwrap();
    fixture.client.enqueue_many(steps).await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 20).await), firsts);
}

#[tokio::test]
async fn steps_that_wait_hold_no_slot_and_leave_their_groups_room_to_others() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    let _nodes = spawn(&fixture, 1, NodeSpec { slots: 3, ..serving(&fixture, &["work", "step", "vital_step"]) }).await;
    fixture.client.enqueue(&step(Act::Await("go".into()))).await.unwrap();
    let waiting = add_steps(&fixture, 5).await;
    all_succeed(&fixture, &add(&fixture, "acme", 3).await).await;

    let of_sequence = |key: &str| VitalStep(Some("acme".into()), key.into(), Act::Await("go".into()));
    let others = fixture.client.enqueue_many([of_sequence("second"), of_sequence("third")]).await.unwrap();
    started(&fixture, others[0]).await;
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &[&waiting[..], &others[1..]].concat()).await;
    fixture.journal.open("go");
    all_succeed(&fixture, &waiting).await;
    assert_eq!(fixture.journal.peak("acme"), 2);
}

#[tokio::test]
async fn a_scheduled_step_keeps_its_place() {
    let fixture = Fixture::new().await;
    let _nodes = spawn(&fixture, 2, serving(&fixture, &["work", "step"])).await;
    let steps = [200, 0, 400, 100, 0].map(|ms| NewJob::new(&step(Act::Nothing)).delay(Duration::from_millis(ms)));
    let ids = fixture.client.enqueue_many(steps).await.unwrap();
    all_succeed(&fixture, &ids).await;
    assert_eq!(one_at_a_time(&fixture, &ids), ids);
}

#[tokio::test]
async fn a_step_that_is_due_later_does_not_hold_up_earlier_ones() {
    let fixture = Fixture::new().await;
    let first = add_steps(&fixture, 1).await;
    let later = fixture.client.enqueue(&step(Act::Nothing)).delay(HOUR).await.unwrap();
    add_steps(&fixture, 1).await;
    let jobs = take(&queue(&fixture), 9).await;
    assert_eq!(ids(&jobs), first);
    jobs[0].complete().await.unwrap();
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    assert_eq!(fixture.job(later).await.state(), JobState::Scheduled);
}

#[tokio::test]
async fn a_sequence_waits_for_its_groups_pause_and_rate() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    let steps = add_steps(&fixture, 3).await;
    acme.pause().await.unwrap();
    acme.set_rate(only(2)).await.unwrap();
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    acme.resume().await.unwrap();
    for &expected in &steps[..2] {
        let jobs = take(&queue(&fixture), 9).await;
        assert_eq!(ids(&jobs), [expected]);
        jobs[0].complete().await.unwrap();
    }
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    acme.clear_rate().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), steps[2..]);
}

#[tokio::test]
async fn a_job_from_sql_joins_the_same_sequence() {
    let fixture = Fixture::new().await;
    let first = add_steps(&fixture, 1).await;
    let enqueue = "select evenkeel.enqueue('other', '{}', 'main', 'acme', sequence_key => 'order')";
    let second = fixture.value::<i64>(enqueue).await;
    let jobs = take(&queue(&fixture), 9).await;
    assert_eq!(ids(&jobs), first);
    jobs[0].complete().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), [JobId::from(second)]);
}
