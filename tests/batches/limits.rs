//! A batch is one handler to a limit, and so many jobs to a rate.

use evenkeel::{Batched, Context, JobState, NewJob, Outcome, Rate, Resource, Use, observe::Reason};
use evenkeel_tests::{Gate, HOUR, QUEUE, eventually};

use super::scene::{Scene, item};

fn costing(cost: u32, number: u32) -> NewJob {
    item(number).uses(Use::new("api").with_key("a").with_cost(cost))
}

#[tokio::test]
async fn a_batch_takes_one_place_under_a_groups_limit_and_one_slot() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    scene.limit_groups_to(2).await;
    let ids = scene.add(0..9).await;
    let _worker = scene.start(scene.gated(3, gate)).await;
    gate.is_reached(2).await;
    let reason = scene.comes_to_wait(ids[8], |reason| matches!(reason, Reason::GroupAtLimit { .. })).await;
    assert!(matches!(reason, Reason::GroupAtLimit { running: 2, holders, .. } if holders == [ids[0], ids[3]]));
    assert_eq!(scene.count(JobState::Running).await, 6);
    assert_eq!(scene.value::<i64>("select running from evenkeel.workers").await, 2);
    gate.open();
    scene.succeeded(9).await;
}

#[tokio::test]
async fn a_batch_takes_one_place_under_a_cap_that_is_set_before_or_after_it_starts() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    scene.add(0..3).await;
    let _worker = scene.start(scene.gated(3, gate)).await;
    gate.is_reached(1).await;
    scene.client.queue(QUEUE).set_concurrency(3).await.unwrap();
    scene.add(3..6).await;
    gate.is_reached(2).await;
    let last = scene.add(6..12).await[5];
    gate.is_reached(3).await;
    scene.comes_to_wait(last, |reason| matches!(reason, Reason::QueueAtLimit { running: 3, .. })).await;
    assert_eq!(scene.count(JobState::Running).await, 9);
}

#[tokio::test]
async fn the_rate_of_a_group_or_a_queue_counts_jobs_and_cuts_the_batch() {
    for is_of_group in [true, false] {
        let scene = Scene::new().await;
        let (queue, rate) = (scene.client.queue(QUEUE), Rate::per_hour(1).with_burst(5));
        if is_of_group { queue.set_group_rate(rate).await } else { queue.set_rate(rate).await }.unwrap();
        let ids = scene.add(0..9).await;
        let _worker = scene.start(scene.plain(3)).await;
        scene.succeeded(5).await;
        let is_throttled =
            |reason: &Reason| matches!(reason, Reason::GroupThrottled { .. } | Reason::QueueThrottled { .. });
        scene.comes_to_wait(ids[5], is_throttled).await;
        assert_eq!(scene.sorted_calls(), [&[0, 1, 2][..], &[3, 4]]);
    }
}

#[tokio::test]
async fn a_resources_rate_counts_the_costs_of_all_jobs() {
    let scene = Scene::new().await;
    let ids = scene.add_jobs([costing(3, 0), costing(4, 1), costing(2, 2), costing(2, 3), costing(1, 4)]).await;
    let api = Resource::new("api").rate(Rate::per_hour(1).with_burst(10));
    let _worker = scene.worker(scene.plain(100)).resource(api).start().await.unwrap();
    scene.succeeded(3).await;
    scene.comes_to_wait(ids[3], |reason| matches!(reason, Reason::ResourceThrottled { .. })).await;
    assert_eq!(scene.calls(), [[0, 1, 2]]);
}

#[tokio::test]
async fn a_batch_holds_the_largest_cost_of_its_jobs_under_a_resources_limit() {
    let (scene, gate) = (Scene::new().await, Gate::leaked());
    let ids = scene.add_jobs([1, 6, 2, 1, 4, 5].into_iter().zip(0..).map(|(cost, number)| costing(cost, number))).await;
    let api = Resource::new("api").concurrency(10);
    let _worker = scene.worker(scene.gated(3, gate)).resource(api).start().await.unwrap();
    gate.is_reached(2).await;
    scene.comes_to_wait(ids[5], |reason| matches!(reason, Reason::ResourceAtLimit { in_use: 10, .. })).await;
    assert_eq!(scene.sorted_calls(), [&[0, 1, 2][..], &[3, 4]]);
    gate.open();
    scene.succeeded(6).await;
    assert_eq!(scene.value::<i64>("select count(*) from evenkeel._holding").await, 0);
}

#[tokio::test]
async fn a_batch_settles_the_cost_of_all_its_jobs_or_of_one() {
    for (is_for_all, spent) in [(true, 7.0), (false, 37.0)] {
        let scene = Scene::new().await;
        scene.add_jobs([costing(10, 0), costing(20, 1), costing(40, 2)]).await;
        let handler = scene.recorded(move |_, ctx: Context| async move {
            if is_for_all { &ctx } else { &ctx.batch()[2] }.settle("api", 7_u32).await
        });
        let api = Resource::new("api").concurrency(50).rate(Rate::per_hour(1).with_burst(100));
        let _worker = scene.worker(Batched::new(3, handler)).resource(api).start().await.unwrap();
        scene.succeeded(3).await;
        let taken = "select (select sum(spent) from evenkeel._bucket) + (select coalesce(sum(change), 0) from evenkeel._settlement)";
        assert_eq!(scene.value::<f64>(taken).await.round(), spent);
    }
}

#[tokio::test]
async fn any_job_of_a_batch_can_snooze_its_key() {
    let scene = Scene::new().await;
    let ids = scene.add_jobs([costing(1, 0), costing(1, 1)]).await;
    let handler = scene.recorded(async |_, _| vec![Outcome::success(), Outcome::snooze_resource("api", HOUR)]);
    let _worker = scene.worker(Batched::new(2, handler)).resource(Resource::new("api")).start().await.unwrap();
    scene.comes_to_wait(ids[1], |reason| matches!(reason, Reason::ResourceSnoozed { .. })).await;
    assert_eq!(scene.calls(), [[0, 1]]);
}

#[tokio::test]
async fn several_workers_never_run_more_batches_of_a_group_than_its_limit() {
    let (scene, places) = (Scene::new().await, &*Box::leak(Box::new(tokio::sync::Semaphore::new(2))));
    scene.limit_groups_to(2).await;
    let mut workers = Vec::new();
    for _ in 0..3 {
        let handler = scene.recorded(move |_, _| async move {
            let Ok(_place) = places.try_acquire() else { return Outcome::give_up("over the limit") };
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            Outcome::success()
        });
        workers.push(scene.start(Batched::new(7, handler)).await);
    }
    for part in 0..20 {
        scene.add(part * 30..part * 30 + 30).await;
    }
    eventually("the jobs' end", async || scene.value("select count(finished_at) = 600 from evenkeel.jobs").await).await;
    assert_eq!(scene.count(JobState::Succeeded).await, 600);
    let mut numbers = scene.calls().concat();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..600));
}
