//! What becomes of a sequence when a step dies, or an operator steps in.

use evenkeel::{JobId, JobState, Outcome};
use evenkeel_tests::{Act, Fixture, Node, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{all_succeed, ids, let_a_claim_pass, queue, started, take},
};

use crate::controls::common::{add_steps, assert_untouched, one_at_a_time, serving, spawn, step, vital_step};

async fn with_two_processes() -> (Fixture, Vec<Node>) {
    let fixture = Fixture::new().await;
    let nodes = spawn(&fixture, 2, serving(&fixture, &["work", "step", "vital_step"])).await;
    (fixture, nodes)
}

/// A vital step that has died once, and the two steps that it holds up.
async fn hold_up(fixture: &Fixture) -> Vec<JobId> {
    let mut ids = vec![fixture.client.enqueue(&vital_step(Act::GiveUp.once())).await.unwrap()];
    ids.extend(add_steps(fixture, 1).await);
    fixture.job_becomes(ids[0], JobState::Dead).await;
    ids.extend(add_steps(fixture, 1).await);
    let_a_claim_pass(fixture).await;
    assert_untouched(fixture, &ids[1..]).await;
    ids
}

#[tokio::test]
async fn the_rest_go_on_when_a_step_dies() {
    let (fixture, _nodes) = with_two_processes().await;
    let gives_up = fixture.client.enqueue(&step(Act::GiveUp)).await.unwrap();
    let runs_out = fixture.client.enqueue(&step(Act::Fail)).max_attempts(2).await.unwrap();
    let last = add_steps(&fixture, 1).await[0];
    all_succeed(&fixture, &[last]).await;
    assert_eq!(one_at_a_time(&fixture, &[gives_up, runs_out, last]), [gives_up, runs_out, runs_out, last]);
}

#[tokio::test]
async fn a_dead_step_that_holds_its_sequence_runs_first_when_it_is_retried() {
    let (fixture, _nodes) = with_two_processes().await;
    let ids = hold_up(&fixture).await;
    assert!(fixture.client.job(ids[0]).retry().await.unwrap());
    all_succeed(&fixture, &ids).await;
    assert_eq!(one_at_a_time(&fixture, &ids), [ids[0], ids[0], ids[1], ids[2]]);
}

#[tokio::test]
async fn cancelling_a_step_in_any_state_lets_the_next_start_at_once() {
    let (fixture, _nodes) = with_two_processes().await;
    let running = fixture.client.enqueue(&vital_step(Act::Await("never".into()))).await.unwrap();
    let scheduled = fixture.client.enqueue(&vital_step(Act::Nothing)).delay(HOUR).await.unwrap();
    let rest = add_steps(&fixture, 2).await;
    started(&fixture, running).await;

    for id in [rest[0], running] {
        fixture.client.job(id).cancel().await.unwrap();
        fixture.job_becomes(id, JobState::Cancelled).await;
        let_a_claim_pass(&fixture).await;
        assert_untouched(&fixture, &rest[1..]).await;
    }
    fixture.client.job(scheduled).cancel().await.unwrap();
    all_succeed(&fixture, &rest[1..]).await;
}

#[tokio::test]
async fn a_step_that_waits_for_its_retry_holds_up_the_rest_until_it_is_cancelled() {
    let fixture = Fixture::new().await;
    let steps = add_steps(&fixture, 2).await;
    take(&queue(&fixture), 9).await[0].finish(Outcome::retry_after(HOUR, "later")).await.unwrap();
    assert!(take(&queue(&fixture), 9).await.is_empty());
    fixture.client.job(steps[0]).cancel().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 9).await), steps[1..]);
}

#[tokio::test]
async fn the_rest_go_on_at_once_when_a_dead_step_that_holds_them_is_cancelled_or_deleted() {
    let (fixture, _nodes) = with_two_processes().await;
    let ids = hold_up(&fixture).await;
    fixture.client.job(ids[0]).cancel().await.unwrap();
    all_succeed(&fixture, &ids[1..]).await;
    assert_eq!(one_at_a_time(&fixture, &ids), ids);

    let ids = hold_up(&fixture).await;
    fixture.client.job(ids[0]).delete().await.unwrap();
    all_succeed(&fixture, &ids[1..]).await;
    assert_eq!(one_at_a_time(&fixture, &ids), ids);
}

#[tokio::test]
async fn deleting_a_running_step_lets_the_next_start_once_it_has_stopped() {
    let (fixture, _nodes) = with_two_processes().await;
    let mut ids = vec![fixture.client.enqueue(&vital_step(Act::Await("never".into()))).await.unwrap()];
    ids.extend(add_steps(&fixture, 2).await);
    started(&fixture, ids[0]).await;
    for &id in &[ids[1], ids[0]] {
        fixture.client.job(id).delete().await.unwrap();
    }
    all_succeed(&fixture, &ids[2..]).await;
    assert_eq!(one_at_a_time(&fixture, &ids), [ids[0], ids[2]]);
}

#[tokio::test]
async fn retried_steps_wait_for_the_one_that_has_started_and_then_go_by_their_ids() {
    let fixture = Fixture::new().await;
    let steps = add_steps(&fixture, 4).await;
    take(&queue(&fixture), 9).await[0].finish(Outcome::give_up("no use")).await.unwrap();
    fixture.client.job(steps[1]).cancel().await.unwrap();
    let mut running = take(&queue(&fixture), 9).await;
    assert_eq!(ids(&running), [steps[2]]);
    fixture.client.jobs().ids(steps[..2].to_vec()).retry().await.unwrap();

    for expected in [steps[0], steps[1], steps[3]] {
        assert!(take(&queue(&fixture), 9).await.is_empty());
        running[0].complete().await.unwrap();
        running = take(&queue(&fixture), 9).await;
        assert_eq!(ids(&running), [expected]);
    }
}

#[tokio::test]
async fn a_dead_step_that_holds_its_sequence_outlasts_its_retention() {
    let (fixture, _nodes) = with_two_processes().await;
    let ids = hold_up(&fixture).await;
    fixture.execute("update evenkeel._finished set finished_at = finished_at - interval '1 year'").await;
    let is_purged = "select not exists (select from evenkeel._finished where state = 'succeeded' and group_key = '')";
    eventually("the purge", async || {
        fixture.client.purge().await.unwrap();
        fixture.value(is_purged).await
    })
    .await;
    assert_untouched(&fixture, &ids[1..]).await;
    assert!(fixture.client.job(ids[0]).retry().await.unwrap());
    all_succeed(&fixture, &ids).await;
}
