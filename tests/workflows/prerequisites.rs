use evenkeel::{ErrorKind, JobId, JobState, NewJob, Schedule, Timing};
use evenkeel_tests::HOUR;

use super::scene::{Part, Scene, assert_says, flow};

async fn two_parts(scene: &Scene) -> Vec<JobId> {
    scene.client.enqueue_many([0, 1].map(Part)).await.unwrap()
}

#[tokio::test]
async fn a_job_starts_when_all_have_succeeded_in_whatever_state_they_were() {
    let scene = Scene::new().await;
    let _worker = scene.start(|_, _| async { Ok(()) }).await;
    let mut parts = scene.client.enqueue_many([0, 1, 2].map(Part)).await.unwrap();
    parts.push(scene.client.enqueue(&Part(3)).delay(HOUR).await.unwrap());
    scene.end(scene.take_parts(2).await[0], Some(0)).await;
    let id = scene.client.enqueue(&flow(0)).after(parts.clone()).await.unwrap();
    scene.errands_are_done().await;
    scene.client.job(parts[3]).run_now().await.unwrap();
    scene.take_parts(2).await;
    for &part in &parts[1..] {
        assert_eq!(scene.state(id).await, JobState::Suspended);
        scene.end(part, Some(0)).await;
    }
    scene.output::<()>(id).await;
    assert_eq!(scene.runs.get(), 1);
}

#[tokio::test]
async fn a_job_whose_prerequisites_are_done_is_ready_at_once_and_one_with_a_delay_keeps_it() {
    let scene = Scene::new().await;
    let parts = two_parts(&scene).await;
    let delayed = scene.client.enqueue(&flow(0)).delay(HOUR).after(parts.clone()).await.unwrap();
    for part in scene.take_parts(2).await {
        scene.end(part, Some(0)).await;
    }
    let from_sql =
        format!("select evenkeel.enqueue('flow', '1', 'flows', null, after => array[{}, {}])", parts[0], parts[1]);
    let id = scene.value::<i64>(&from_sql).await.into();
    assert_eq!([scene.state(id).await, scene.state(delayed).await], [JobState::Ready, JobState::Scheduled]);
    assert!(scene.job(delayed).await.run_at() > scene.job(id).await.run_at() + HOUR / 2);
}

#[tokio::test]
async fn a_failed_prerequisite_kills_its_dependents_at_once_unless_they_only_wait_for_its_end() {
    for (end, words) in [("die", "is dead"), ("cancel", "was cancelled"), ("delete", "was deleted")] {
        let scene = Scene::new().await;
        let _worker = scene.start(|_, _| async { Ok(()) }).await;
        let parts = two_parts(&scene).await;
        let strict = scene.client.enqueue(&flow(0)).after(parts.clone()).await.unwrap();
        let next = scene.client.enqueue(&flow(1)).after([strict]).await.unwrap();
        let lenient = scene.client.enqueue(&flow(2)).after_finished([parts[0]]).await.unwrap();
        match end {
            "die" => scene.end(scene.take_parts(1).await[0], None).await,
            "cancel" => drop(scene.client.job(parts[0]).cancel().await.unwrap()),
            _ => drop(scene.client.job(parts[0]).delete().await.unwrap()),
        }
        assert_eq!(scene.errors(strict).await, [format!("it was to run after job {}, which {words}", parts[0])]);
        assert_eq!(scene.errors(next).await, [format!("it was to run after job {strict}, which is dead")]);
        scene.output::<()>(lenient).await;
        let late = scene.client.enqueue(&flow(3)).after([strict]).await.unwrap();
        assert_says(scene.errors(late).await.remove(0), "which is dead");
        assert_eq!((scene.runs.get(), scene.state(parts[1]).await), (1, JobState::Ready));
    }
}

#[tokio::test]
async fn a_retried_dependent_waits_again_and_a_cancelled_one_leaves_its_prerequisites_alone() {
    let scene = Scene::new().await;
    let part = scene.client.enqueue(&Part(0)).await.unwrap();
    let job = scene.client.job(scene.client.enqueue(&flow(0)).after([part]).await.unwrap());
    let state = async || job.get().await.unwrap().unwrap().state();
    job.cancel().await.unwrap();
    assert!(job.retry().await.unwrap());
    assert_eq!([state().await, scene.state(part).await], [JobState::Suspended, JobState::Ready]);

    scene.client.job(part).cancel().await.unwrap();
    job.retry().await.unwrap();
    assert_eq!(state().await, JobState::Dead, "its prerequisite is still cancelled");
    assert_eq!(scene.client.jobs().all().retry().await.unwrap().jobs(), 2);
    assert_eq!(state().await, JobState::Suspended);
    scene.end(scene.take_parts(1).await[0], Some(0)).await;
    assert_eq!(state().await, JobState::Ready);
}

#[tokio::test]
async fn a_dependent_runs_although_one_prerequisite_was_purged_long_before_the_other_ended() {
    let scene = Scene::new().await;
    let parts = two_parts(&scene).await;
    let id = scene.client.enqueue(&flow(0)).after(parts.clone()).await.unwrap();
    scene.end(scene.take_parts(2).await[0], Some(0)).await;
    scene.purge_as_old(&parts[..1]).await;
    assert!(!scene.exists(parts[0]).await);
    scene.end(parts[1], Some(0)).await;
    assert_eq!(scene.state(id).await, JobState::Ready);
}

#[tokio::test]
async fn a_long_chain_dies_to_its_end() {
    let scene = Scene::new().await;
    let first = scene.client.enqueue(&Part(0)).await.unwrap();
    let chain = format!(
        "select evenkeel.enqueue('part', '1', 'parts', null, after => array[{first} + n]) from generate_series(0, 199) n"
    );
    scene.execute(&chain).await;
    scene.client.job(first).cancel().await.unwrap();
    scene.errands_are_done().await;
    assert_eq!(scene.count(JobState::Dead).await, 200);
}

#[tokio::test]
async fn bad_prerequisites_are_refused_and_nothing_is_added() {
    let scene = Scene::new().await;
    let part = scene.client.enqueue(&Part(0)).await.unwrap();
    let after = |ids: Vec<i64>| NewJob::new(&flow(0)).after(ids);
    for (job, phrase) in [
        (after(vec![part.into(), 999]), "there is no job 999 to wait for"),
        (after(vec![]).after_finished(1_i64..), "limit of 10000"),
    ] {
        let error = scene.client.enqueue_many([flow(1).into(), job]).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
        assert_says(error, phrase);
    }
    for (ids, phrase) in [
        ("'{999}'", "no job 999"),
        ("'{1,null}'", "is null"),
        ("'{{1}}'", "flat array"),
        ("array_fill(1, '{10001}')", "limit of 10000"),
    ] {
        let sql = scene.sql(&format!("select evenkeel.enqueue('flow', '1', 'flows', null, after_finished => {ids})"));
        assert_says(scene.connection().await.batch_execute(&sql).await.unwrap_err().as_db_error().unwrap(), phrase);
    }
    let schedule = Schedule::new("hourly", Timing::every(HOUR).unwrap(), after(vec![part.into()]));
    assert_says(scene.client.set_schedule(schedule).await.unwrap_err(), "runs `after` other jobs");
    assert_eq!(scene.rows("jobs").await, 1);
    scene.assert_nothing_is_left().await;
}
