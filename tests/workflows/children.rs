use std::time::Duration;

use anyhow::Context as _;
use evenkeel::{Context, JobState, NewJob, Outcome, Queue, Unique};
use evenkeel_tests::HOUR;

use super::scene::{Counter, Flow, Part, Scene, assert_says, flow};

pub(super) async fn parts(count: u32, ctx: Context) -> anyhow::Result<Vec<u32>> {
    ctx.children("parts", (0..count).map(Part)).await.context("cannot read the document")
}

#[tokio::test]
async fn outputs_come_in_the_order_of_the_input_and_no_children_are_an_empty_list_at_once() {
    let scene = Scene::new().await;
    let _worker = scene.start(parts).await;
    assert_eq!((scene.output::<Vec<u32>>(scene.enqueue(0).await).await, scene.runs.get()), (vec![], 1));
    let id = scene.suspended(3).await;
    let children = scene.take_parts(3).await;
    for place in [2, 0, 1] {
        assert_eq!(scene.state(id).await, JobState::Suspended);
        scene.end(children[place], Some(place as u32 * 10)).await;
    }
    assert_eq!((scene.output::<Vec<u32>>(id).await, scene.runs.get()), (vec![0, 10, 20], 3));
    let child = scene.job(children[0]).await;
    assert_eq!((child.parent(), child.group()), (Some(id), Some("acme")));
}

#[tokio::test]
async fn children_end_under_a_limit_of_one_that_they_share_with_their_parent() {
    let (scene, started, ended) = (Scene::new().await, Counter::leaked(), Counter::leaked());
    let handler = move |number, ctx: Context| async move {
        if ctx.parent().is_none() {
            return Ok(ctx.children::<u32>("all", (1..=number).map(|number| Flow(None, number))).await?.iter().sum());
        }
        anyhow::ensure!(started.add() == ended.get() + 1, "two children run at once");
        tokio::task::yield_now().await;
        ended.add();
        Ok(number)
    };
    let _worker = scene.worker(handler).queue(Queue::new("flows").group_concurrency(1)).start().await.unwrap();
    assert_eq!(scene.output::<u32>(scene.enqueue(300).await).await, 45_150);
    assert_eq!((started.get(), scene.rows("jobs").await), (300, 301));
}

#[tokio::test]
async fn a_parent_waits_for_all_and_is_dead_at_once_if_it_passes_on_a_childs_failure() {
    let scene = Scene::new().await;
    let _worker = scene.start(parts).await;
    let id = scene.suspended(3).await;
    let children = scene.take_parts(3).await;
    scene.end(children[1], None).await;
    scene.end(children[2], None).await;
    assert_eq!(scene.state(id).await, JobState::Suspended);
    scene.end(children[0], Some(1)).await;
    let error = format!(
        "cannot read the document: a child of step \"parts\", job {}, is dead: unreadable (2 of the step's children have failed)",
        children[1]
    );
    assert_eq!(scene.errors(id).await, [error]);
}

#[tokio::test]
async fn settled_children_tell_which_died_was_cancelled_or_was_deleted() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        let results = ctx.children_settled::<u32>("parts", (0..5).map(Part)).await?;
        let told = |result: Result<u32, evenkeel::ChildError>| result.map_err(|child| (child.id(), child.state()));
        Ok(results.into_iter().map(told).collect::<Vec<_>>())
    };
    let _worker = scene.start(handler).await;
    let id = scene.suspended(0).await;
    let first = i64::from(scene.take_parts(3).await[0]);
    let child = |place: i64| evenkeel::JobId::from(first + place);
    scene.end(child(0), Some(7)).await;
    scene.end(child(1), None).await;
    scene.client.job(child(0)).delete().await.unwrap();
    scene.client.job(child(2)).delete().await.unwrap();
    scene.end(child(2), None).await;
    scene.client.job(child(3)).cancel().await.unwrap();
    scene.client.job(child(4)).delete().await.unwrap();
    let failed = |place, state| Err((child(place), state));
    let told = [
        Ok(7),
        failed(1, Some(JobState::Dead)),
        failed(2, None),
        failed(3, Some(JobState::Cancelled)),
        failed(4, None),
    ];
    assert_eq!(scene.output::<Vec<Result<u32, _>>>(id).await, told);
}

#[tokio::test]
async fn one_job_fills_every_place_that_has_its_unique_key_and_a_stranger_is_not_cancelled_with_the_parent() {
    let scene = Scene::new().await;
    let keyed = |key| NewJob::new(&Part(0)).group("acme").unique_key(key);
    let stranger = scene.client.enqueue_many([keyed("other")]).await.unwrap()[0];
    let handler = move |_, ctx: Context| async move {
        Ok(ctx.children::<u32>("parts", ["twin", "other", "twin"].map(keyed)).await?)
    };
    let _worker = scene.start(handler).await;
    let id = scene.suspended(0).await;
    scene.client.job(scene.suspended(1).await).cancel().await.unwrap();
    let parts = scene.take_parts(2).await;
    assert_eq!((parts[0], scene.rows("jobs").await), (stranger, 4));
    scene.end(parts[0], Some(1)).await;
    scene.end(parts[1], Some(2)).await;
    assert_eq!(scene.output::<Vec<u32>>(id).await, [2, 1, 2]);
}

#[tokio::test]
async fn a_parent_that_still_waits_gets_the_new_result_of_a_child_that_is_retried() {
    let scene = Scene::new().await;
    let _worker = scene.start(parts).await;
    let id = scene.suspended(2).await;
    let children = scene.take_parts(2).await;
    scene.end(children[0], None).await;
    assert!(scene.client.job(children[0]).retry().await.unwrap());
    scene.end(children[1], Some(2)).await;
    assert_eq!(scene.state(id).await, JobState::Suspended);
    scene.end(scene.take_parts(1).await[0], Some(1)).await;
    assert_eq!((scene.output::<Vec<u32>>(id).await, scene.runs.get()), (vec![1, 2], 2));
}

#[tokio::test]
async fn a_child_that_would_wait_for_an_ancestor_is_refused_and_none_is_enqueued() {
    let scene = Scene::new().await;
    let handler = |number, ctx: Context| async move {
        let child = NewJob::new(&flow(number + 1));
        let child = match number {
            1 => child.sequence("report"),
            3 => child.unique_key("report"),
            5 => child.after(ctx.parent()),
            7 => child.max_attempts(0),
            _ => child,
        };
        Ok(ctx.children::<()>("next", [child]).await?)
    };
    let _worker = scene.start(handler).await;
    let phrases = [
        "a child is in the sequence \"report\", behind job",
        "holds the unique key of a child",
        "a child is to run after job",
        "max_attempts is 0",
    ];
    for (number, phrase) in (0..).step_by(2).zip(phrases) {
        let root = scene
            .client
            .enqueue(&flow(number))
            .sequence("report")
            .unique_key("report")
            .unique(Unique::until_finished());
        assert_says(scene.errors(root.await.unwrap()).await.remove(0), phrase);
    }
    assert_eq!(scene.rows("jobs").await, 8);
}

#[tokio::test]
async fn an_output_that_does_not_fit_or_was_not_stored_names_its_child() {
    let scene = Scene::new().await;
    let part = |part: Part| async move { Outcome::output(&"x".repeat(part.0 as usize)) };
    let handler = |bytes, ctx: Context| async move { Ok(ctx.children::<u32>("parts", [Part(bytes)]).await?) };
    let _worker = scene.worker(handler).handler(part).start().await.unwrap();
    assert_says(
        scene.errors(scene.enqueue(1).await).await.remove(0),
        "the output of job 2, a child of step \"parts\", does not fit `u32`",
    );
    assert_says(
        scene.errors(scene.enqueue(1 << 20).await).await.remove(0),
        "job 4, succeeded, but has no stored output: the output is larger",
    );
}

#[tokio::test]
async fn a_child_has_the_earlier_of_its_own_deadline_and_its_parents() {
    let scene = Scene::new().await;
    let handler = |_, ctx: Context| async move {
        let (part, now) = (|| NewJob::new(&Part(0)), std::time::SystemTime::now());
        let (minute, day) = (Duration::from_secs(60), 24 * HOUR);
        let children = [
            part(),
            part().deadline_after(day),
            part().deadline(now + day),
            part().deadline_after(minute),
            part().deadline(now + minute),
        ];
        Ok(ctx.children::<()>("parts", children).await?)
    };
    let _worker = scene.start(handler).await;
    let id = scene.client.enqueue(&flow(0)).deadline_after(HOUR).await.unwrap();
    scene.job_becomes(id, JobState::Suspended).await;
    let compared = "select array(
        select sign(extract(epoch from d.check_at - first_value(d.check_at) over (order by d.job_id)))::int from evenkeel._deadline d order by d.job_id)";
    assert_eq!(scene.value::<Vec<i32>>(compared).await, [0, 0, 0, 0, -1, -1]);

    let passed =
        "update evenkeel._deadline set check_at = now() - interval '1 second'; select evenkeel._expire_overdue()";
    scene.execute(passed).await;
    scene.count_becomes(6, JobState::Dead).await;
}
