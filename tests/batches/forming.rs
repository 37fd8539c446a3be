//! Which jobs share a call, and what its handler sees.

use std::{collections::HashSet, time::Duration};

use evenkeel::{Batched, Context, Job, JobState, NewJob, Outcome, Resource, Use, Worker};
use evenkeel_tests::{Act, HOUR, Work, assert_says, work};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::scene::{Item, Scene, item};

#[tokio::test]
async fn a_backlog_makes_full_batches_however_many_slots_are_free() {
    let scene = Scene::new().await;
    scene.add(0..7).await;
    let _worker = scene.start(scene.plain(3)).await;
    scene.succeeded(7).await;
    assert_eq!(scene.sorted_calls(), [&[0, 1, 2][..], &[3, 4, 5], &[6]]);
}

#[tokio::test]
async fn a_batch_has_one_group_one_kind_and_one_set_of_keys() {
    let scene = Scene::new().await;
    let on = |host: &str, number| item(number).uses(Use::new("host").with_key(host));
    let of_globex = |number| NewJob::new(&Item("globex".to_owned(), number));
    let of_another_kind = NewJob::new(&Work::of("acme", Act::Nothing));
    scene.add_jobs([item(0), of_globex(1), on("a", 2), on("b", 3), of_another_kind]).await;
    scene.add_jobs([item(4), of_globex(5), on("a", 6), on("b", 7)]).await;
    let worker = scene.worker(scene.plain(100)).handler(work).share(scene.journal.clone());
    let _worker = worker.resource(Resource::new("host").concurrency(1)).start().await.unwrap();
    scene.succeeded(9).await;
    assert_eq!(scene.sorted_calls(), [[0, 4], [1, 5], [2, 6], [3, 7]]);
}

#[tokio::test]
async fn urgent_jobs_get_into_the_first_batch_and_older_ones_fill_it() {
    let scene = Scene::new().await;
    scene.limit_groups_to(1).await;
    scene.add_jobs([item(0), item(1), item(2), item(3).priority(1), item(4).priority(2)]).await;
    let _worker = scene.start(scene.plain(3)).await;
    scene.succeeded(5).await;
    assert_eq!(scene.calls(), [&[0, 3, 4][..], &[1, 2]]);
}

#[tokio::test]
async fn groups_take_turns_by_the_batch() {
    let scene = Scene::new().await;
    scene.add(0..6).await;
    scene.add_jobs((6..10).map(|number| NewJob::new(&Item("globex".to_owned(), number)))).await;
    evenkeel_tests::scene::set_tick(&scene, HOUR).await;
    let _worker = scene.worker(scene.plain(2)).slots(1).start().await.unwrap();
    scene.succeeded(10).await;
    assert_eq!(scene.calls(), [[0, 1], [6, 7], [2, 3], [8, 9], [4, 5]]);
}

#[tokio::test]
async fn a_job_that_is_locked_or_past_its_deadline_is_left_out() {
    let scene = Scene::new().await;
    let ids = scene.add_jobs([item(0), item(1), item(2), item(3)]).await;
    let expire = r#"update evenkeel._ready set options = '{"deadline": "2001-01-01T00:00:00Z"}' where id = "#;
    scene.execute(&format!("{expire}{}", ids[1])).await;
    let mut connection = scene.connection().await;
    let cancelling = connection.transaction().await.unwrap();
    scene.client.job(ids[2]).cancel().on(&cancelling).await.unwrap();
    let _worker = scene.start(scene.plain(100)).await;
    scene.succeeded(2).await;
    assert_eq!(scene.calls(), [[0, 3]]);
}

#[tokio::test]
async fn large_payloads_and_outputs_pass_in_batches_of_a_few_megabytes() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "page")]
    struct Page(String);

    let scene = Scene::new().await;
    let pages = (0..6).map(|_| Page("x".repeat(1_000_000))).chain((0..20).map(|_| Page(String::new())));
    let ids = scene.client.enqueue_many(pages).await.unwrap();
    let answer = async |pages: Vec<Page>| vec![Outcome::output(&(pages.len(), "y".repeat(1_000_000))); pages.len()];
    let _worker = scene.worker(Batched::new(100, answer)).slots(1).start().await.unwrap();
    scene.succeeded(26).await;
    for (id, size) in [(ids[0], 5), (ids[5], 21), (ids[25], 21)] {
        assert_eq!(scene.job(id).await.output::<(u32, String)>().unwrap().unwrap().0, size);
    }
}

#[tokio::test]
async fn many_full_batches_are_spread_over_claims_and_stay_full() {
    let scene = Scene::new().await;
    scene.add_jobs((0..12_000).map(|number| NewJob::new(&Item((number / 1000).to_string(), number)))).await;
    let _worker =
        scene.start(Batched::new(1000, scene.recorded(async |_, _| std::future::pending::<()>().await))).await;
    scene.count_becomes(12_000, JobState::Running).await;
    let claims = "select array[count(distinct claim), count(distinct batch)] from evenkeel._running";
    assert_eq!(scene.value::<Vec<i64>>(claims).await, [3, 12]);
}

#[tokio::test]
async fn each_job_has_a_context_and_the_batch_has_a_key_for_just_those_jobs() {
    let (scene, (sender, mut seen)) = (Scene::new().await, mpsc::unbounded_channel());
    let ids = scene.add(0..3).await;
    let handler = scene.recorded(move |numbers, ctx: Context| {
        let jobs: Vec<_> = ctx.batch().iter().map(|job| (job.id(), job.attempt(), job.idempotency_key())).collect();
        sender.send((ctx.idempotency_key(), jobs)).unwrap();
        let outcome = move |number| if number < 2 { Outcome::fail("no") } else { Outcome::success() };
        std::future::ready(numbers.into_iter().map(outcome).collect::<Vec<_>>())
    });
    let _worker = scene.start(Batched::new(3, handler)).await;
    scene.count_becomes(2, JobState::Dead).await;

    let ((first_key, first), (second_key, second)) = (seen.recv().await.unwrap(), seen.recv().await.unwrap());
    assert!(first.iter().map(|job| (job.0, job.1)).eq(ids.iter().map(|&id| (id, 1))));
    assert!(second.iter().map(|job| (job.1, &job.2)).eq(first[..2].iter().map(|job| (2, &job.2))));
    let keys: HashSet<_> = first.iter().map(|job| &job.2).chain([&first_key, &second_key]).collect();
    assert_eq!(keys.len(), 5);
}

#[tokio::test]
async fn a_transaction_completes_a_whole_batch_or_single_jobs_of_it() {
    let scene = Scene::new().await;
    scene.limit_groups_to(1).await;
    let ids = scene.add(0..4).await;
    let handler = scene.recorded(async |numbers: Vec<u32>, ctx: Context| {
        let mut connection = ctx.client().pool().get().await?;
        let transaction = connection.transaction().await?;
        let completed = if numbers[0] == 0 { &ctx } else { &ctx.batch()[1] };
        completed.complete().on(&transaction).await?;
        transaction.commit().await?;
        anyhow::Ok(Outcome::give_up("too late"))
    });
    let _worker = scene.start(Batched::new(2, handler)).await;
    scene.succeeded(3).await;
    scene.job_becomes(ids[2], JobState::Dead).await;
}

#[tokio::test]
async fn a_job_without_its_group_is_put_back_and_joins_that_groups_batch() {
    let scene = Scene::new().await;
    let enqueue = r#"select evenkeel.enqueue('item', jsonb_build_array('tenant ' || n % 2, n), 'main', null) from generate_series(0, 3) n"#;
    scene.execute(enqueue).await;
    let _worker = scene.start(scene.plain(100)).await;
    scene.succeeded(4).await;
    assert_eq!(scene.sorted_calls(), [[0, 2], [1, 3]]);
    assert_eq!(scene.value::<i32>("select max(attempt) from evenkeel.jobs").await, 1);
}

#[tokio::test]
async fn a_batch_has_no_steps_or_waits() {
    let scene = Scene::new().await;
    let ids = scene.add(0..2).await;
    let handler = scene.recorded(async |_, ctx: Context| {
        let step = ctx.step("split", async || anyhow::Ok(())).await.unwrap_err();
        let sleep = ctx.batch()[1].sleep("rest", HOUR).await.unwrap_err();
        vec![Outcome::give_up(step), Outcome::give_up(sleep)]
    });
    let _worker = scene.start(Batched::new(2, handler)).await;
    scene.count_becomes(2, JobState::Dead).await;
    for id in ids {
        assert_says(&scene.errors(id).await[0], "takes batches, which have no steps or waits");
    }
}

#[tokio::test]
async fn a_worker_refuses_a_batch_that_it_cannot_serve() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "charge", at_most_once)]
    struct Charge;

    let scene = Scene::new().await;
    for (handler, fault) in [
        (scene.plain(0), "the size of its batches is 0, and must be from 1 to 10000"),
        (scene.plain(10_001), "is 10001"),
        (scene.plain(2).gather(Duration::MAX), "longer than the limit of a day"),
        (Batched::new(2, async |_: Vec<Charge>| {}), "runs at most once"),
    ] {
        assert_says(Worker::builder(scene.client.clone()).handler(handler).start().await.unwrap_err(), fault);
    }
}
