//! A batch that is not full waits in the database.

use std::time::Duration;

use evenkeel::{JobId, JobState, NewJob, Rate, observe::Reason};
use evenkeel_tests::{Act, HOUR, QUEUE, Work, assert_says, scene::awake, work};

use super::scene::{Item, Scene, item};

async fn gathers(scene: &Scene, id: JobId) -> Reason {
    scene.comes_to_wait(id, |reason| matches!(reason, Reason::Gathering { .. })).await
}

async fn all_sleep(scene: &Scene) {
    evenkeel_tests::eventually("no group is awake", async || awake(scene).await == 0).await;
}

#[tokio::test]
async fn a_batch_starts_with_the_job_that_fills_it() {
    let scene = Scene::new().await;
    let _worker = scene.start(scene.plain(3).gather(HOUR)).await;
    let first = scene.add(0..1).await[0];
    assert_says(gathers(&scene, first).await, "Its batch waits for more jobs until");
    scene.add(1..2).await;
    all_sleep(&scene).await;
    assert_eq!(scene.count(JobState::Ready).await, 2);
    assert_eq!(scene.value::<i64>("select sum(jobs)::bigint from evenkeel.demand").await, 0);

    let rest = scene.add(2..4).await;
    scene.succeeded(3).await;
    gathers(&scene, rest[1]).await;
    assert_eq!(scene.calls(), [[0, 1, 2]]);
}

#[tokio::test]
async fn a_batch_that_does_not_fill_starts_when_its_oldest_job_has_waited() {
    let scene = Scene::new().await;
    let _worker = scene.start(scene.plain(100).gather(Duration::from_millis(300))).await;
    scene.add(0..2).await;
    scene.succeeded(2).await;
    assert!(scene.value::<bool>("select bool_and(started_at >= run_at + '300 ms') from evenkeel.jobs").await);
    assert_eq!(scene.calls(), [[0, 1]]);
}

#[tokio::test]
async fn a_new_job_does_not_put_off_a_batch_whose_time_has_come() {
    let scene = Scene::new().await;
    let _worker = scene.start(scene.plain(100).gather(HOUR)).await;
    gathers(&scene, scene.add(0..1).await[0]).await;
    scene.execute("alter table evenkeel._ready disable trigger _mail_moved_arrivals; update evenkeel._ready set run_at = run_at - interval '1 hour'").await;
    scene.add(1..2).await;
    scene.succeeded(2).await;
    assert_eq!(scene.calls(), [[0, 1]]);
}

#[tokio::test]
async fn another_worker_runs_the_batch_at_its_time_if_the_one_that_saw_it_is_gone() {
    let scene = Scene::new().await;
    let worker = scene.start(scene.plain(100).gather(HOUR)).await;
    gathers(&scene, scene.add(0..2).await[0]).await;
    worker.shutdown().await.unwrap();
    let hasten = "alter table evenkeel._ready disable trigger _mail_moved_arrivals;
        update evenkeel._ready set run_at = now() - interval '1 hour' + '500 ms';
        update evenkeel._recheck set due_at = now() + '500 ms'";
    scene.execute(hasten).await;
    let _other = scene.start(scene.plain(100).gather(HOUR)).await;
    scene.succeeded(2).await;
    assert_eq!(scene.calls(), [[0, 1]]);
}

#[tokio::test]
async fn a_gathering_batch_holds_up_no_other_job_of_its_group_and_costs_claims_nothing() {
    let scene = Scene::new().await;
    scene.limit_groups_to(1).await;
    scene.add_jobs((0..500).map(|number| NewJob::new(&Item(number.to_string(), number)))).await;
    let plain = scene.add_jobs([item(0), NewJob::new(&Work::of("acme", Act::Nothing))]).await[1];
    let worker = scene.worker(scene.plain(2).gather(HOUR)).handler(work).share(scene.journal.clone());
    let _worker = worker.start().await.unwrap();
    scene.job_becomes(plain, JobState::Succeeded).await;
    all_sleep(&scene).await;
    assert!(scene.calls().is_empty());
}

#[tokio::test]
async fn jobs_that_a_rate_cuts_from_a_gathered_batch_are_not_forgotten() {
    let scene = Scene::new().await;
    let acme = scene.client.queue(QUEUE).group("acme");
    acme.set_rate(Rate::per_hour(1).with_burst(2)).await.unwrap();
    let _worker = scene.start(scene.plain(4).gather(HOUR)).await;
    gathers(&scene, scene.add(0..3).await[0]).await;
    all_sleep(&scene).await;
    scene.add(3..4).await;
    scene.succeeded(2).await;

    acme.clear_rate().await.unwrap();
    // For a job that arrives alone, a claim does not read the lane from its start, and so cannot come upon the others by chance.
    for number in 4..6 {
        all_sleep(&scene).await;
        scene.add(number..number + 1).await;
    }
    scene.succeeded(6).await;
    assert_eq!(scene.calls().iter().map(Vec::len).collect::<Vec<_>>(), [2, 4]);
}
