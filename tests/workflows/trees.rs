use std::time::{Duration, SystemTime};

use evenkeel::{Context, ErrorKind, JobState};
use evenkeel_tests::{HOUR, eventually};

use super::{
    children::parts,
    scene::{Counter, Gate, Part, Scene, assert_says, flow},
};

/// Two children at each level, and leaves that wait for a signal.
async fn tree(depth: u32, ctx: Context) -> anyhow::Result<()> {
    ctx.step("plan", async || anyhow::Ok(depth)).await?;
    match depth {
        0 => drop(ctx.signal::<()>("go", HOUR).await?),
        _ => drop(ctx.children::<()>("next", [depth - 1; 2].map(flow)).await?),
    }
    Ok(())
}

/// A tree of seven suspended jobs, and no worker.
async fn grown() -> (Scene, evenkeel::JobId) {
    let scene = Scene::new().await;
    let worker = scene.start(tree).await;
    let root = scene.enqueue(2).await;
    scene.count_becomes(7, JobState::Suspended).await;
    worker.shutdown().await.unwrap();
    (scene, root)
}

#[tokio::test]
async fn a_tree_is_cancelled_and_retried_as_a_whole() {
    let (scene, root) = grown().await;
    scene.client.job(root).cancel().await.unwrap();
    assert_eq!(scene.count(JobState::Cancelled).await, 7);
    scene.client.job(root).retry().await.unwrap();
    assert_eq!(scene.count(JobState::Ready).await, 7);
    let _worker = scene.start(tree).await;
    scene.count_becomes(7, JobState::Suspended).await;
    scene.execute("select evenkeel.signal(job_id, 'go') from evenkeel.steps where name = 'go'").await;
    scene.output::<()>(root).await;
    assert_eq!(scene.rows("jobs").await, 7);
}

#[tokio::test]
async fn a_trees_cancel_rolls_back_with_its_transaction() {
    let (scene, root) = grown().await;
    let mut connection = scene.connection().await;
    let transaction = connection.transaction().await.unwrap();
    scene.client.job(root).cancel().on(&transaction).await.unwrap();
    let cancelled = scene.sql("select from evenkeel.jobs where state = 'cancelled'");
    assert_eq!(transaction.query(&cancelled, &[]).await.unwrap().len(), 7);
    transaction.rollback().await.unwrap();
    scene.errands_are_done().await;
    assert_eq!(scene.count(JobState::Suspended).await, 7);
}

#[tokio::test]
async fn a_deleted_tree_and_an_erased_tenant_leave_nothing() {
    for erases in [false, true] {
        let (scene, root) = grown().await;
        scene.client.job(root).signal("unasked", &7).await.unwrap();
        if erases {
            assert!(scene.client.erase_group("acme").await.unwrap().is_complete());
        } else {
            scene.client.job(root).delete().await.unwrap();
        }
        scene.assert_nothing_is_left().await;
        assert_eq!(scene.rows("jobs").await, 0);
    }
}

#[tokio::test]
async fn a_running_parent_takes_its_children_with_it() {
    for deletes in [false, true] {
        let (scene, gate) = (Scene::new().await, Gate::leaked());
        let handler = move |count, ctx: Context| async move {
            tokio::join!(parts(count, ctx.clone()), ctx.step("slow", async || gate.pass().await)).0
        };
        let _worker = scene.start(handler).await;
        let job = scene.client.job(scene.enqueue(2).await);
        scene.count_becomes(2, JobState::Ready).await;
        if deletes {
            job.delete().await.unwrap();
            eventually("the tree's end", async || scene.rows("jobs").await == 0).await;
        } else {
            job.cancel().await.unwrap();
            scene.count_becomes(3, JobState::Cancelled).await;
        }
    }
}

#[tokio::test]
async fn a_retried_parent_keeps_its_steps_and_retries_only_the_children_that_failed() {
    let (scene, plans) = (Scene::new().await, Counter::leaked());
    let handler = move |count, ctx: Context| async move {
        ctx.step("plan", async || anyhow::Ok(plans.add())).await?;
        parts(count, ctx).await
    };
    let _worker = scene.start(handler).await;
    let id = scene.suspended(4).await;
    let children = scene.take_parts(3).await;
    for (&child, output) in children.iter().zip([Some(1), None, None]) {
        scene.end(child, output).await;
    }
    scene.client.jobs().parent(id).state(JobState::Ready).cancel().await.unwrap();
    scene.errors(id).await;
    // This one has been put right on its own.
    scene.client.job(children[2]).retry().await.unwrap();
    scene.end(scene.take_parts(1).await[0], Some(3)).await;

    assert!(scene.client.job(id).retry().await.unwrap());
    for (child, output) in scene.take_parts(2).await.into_iter().zip([2, 4]) {
        scene.end(child, Some(output)).await;
    }
    assert_eq!(scene.output::<Vec<u32>>(id).await, [1, 2, 3, 4]);
    assert_eq!((plans.get(), scene.rows("jobs").await), (1, 5));
}

#[tokio::test]
async fn a_child_that_is_still_stopping_when_its_parent_is_retried_is_retried_once_it_has_stopped() {
    let scene = Scene::new().await;
    let _worker = scene.start(parts).await;
    let id = scene.suspended(1).await;
    let child = scene.take_parts(1).await[0];
    scene.client.job(id).cancel().await.unwrap();
    eventually("the child's cancel", async || scene.job(child).await.is_stopping()).await;
    scene.client.job(id).retry().await.unwrap();
    scene.job_becomes(id, JobState::Suspended).await;
    scene.end(child, None).await;
    scene.end(scene.take_parts(1).await[0], Some(7)).await;
    assert_eq!(scene.output::<Vec<u32>>(id).await, [7]);
}

#[tokio::test]
async fn a_retry_from_a_step_forgets_it_and_all_that_was_stored_after_it() {
    let (scene, works) = (Scene::new().await, Counter::leaked());
    let handler = move |_, ctx: Context| async move {
        let fetched = ctx.step("fetch", async || anyhow::Ok(works.add())).await?;
        let split = ctx.step("split", async || anyhow::Ok(works.add())).await?;
        let texts = parts(1, ctx.clone()).await?;
        anyhow::ensure!(ctx.signal("approval", HOUR).await? == Some(true), "rejected");
        Ok((fetched, split, texts[0]))
    };
    let _worker = scene
        .worker(handler)
        .handler(|_: Part, ctx: Context| async move { anyhow::Ok(ctx.id()) })
        .start()
        .await
        .unwrap();
    let id = scene.enqueue(0).await;
    let job = scene.client.job(id);
    assert!(!job.retry().from_step("split").await.unwrap());
    job.signal("approval", &false).await.unwrap();
    scene.errors(id).await;

    let error = job.retry().from_step("splat").await.unwrap_err();
    assert_eq!((error.kind(), scene.state(id).await), (ErrorKind::Invalid, JobState::Dead));
    assert_says(error, "has stored no step \"splat\"");
    assert_says(job.run_now().from_step("split").await.unwrap_err(), "goes with `retry`");
    assert!(job.retry().from_step("split").await.unwrap());
    job.signal("approval", &true).await.unwrap();
    assert_eq!(scene.output::<[u32; 3]>(id).await, [1, 3, 3]);
    scene.errands_are_done().await;
    assert!(!scene.exists(2.into()).await, "the forgotten child is deleted");
}

#[tokio::test]
async fn children_are_kept_as_long_as_their_parent_and_read_by_one_purge() {
    let scene = Scene::new().await;
    let _worker = scene.start(parts).await;
    let id = scene.suspended(2).await;
    let children = scene.take_parts(2).await;
    scene.end(children[0], None).await;
    scene.purge_as_old(&children[..1]).await;
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(978_307_200);
    assert_eq!(scene.job(children[0]).await.finished_at(), Some(long_ago));
    assert_eq!(scene.client.jobs().finished_since(long_ago).count().exact().await.unwrap().get(), 1);
    assert_eq!(scene.client.queue("parts").get().await.unwrap().unwrap().last_died_at(), Some(long_ago));
    assert!(!scene.value::<bool>("select has_more from evenkeel._purge_jobs(1)").await);

    scene.end(children[1], Some(1)).await;
    scene.errors(id).await;
    scene.purge_as_old(&[id]).await;
    assert_eq!([scene.exists(children[0]).await, scene.exists(children[1]).await], [false, true]);
    scene.assert_nothing_is_left().await;
}
