//! What a handler learns when it must stop, and how long it keeps its slot.

use std::time::Duration;

use evenkeel::{Cancellation, Context, JobId, JobState, Outcome, Shared, StopReason, Worker};
use evenkeel_testing::faults::Link;
use evenkeel_tests::{Act, Event, Fixture, Journal, NodeSpec, Other, Work, within_patience};
use futures::FutureExt;
use tokio::sync::mpsc;

use crate::faults::kit::*;

const TIMEOUT: Duration = Duration::from_millis(500);

#[tokio::test]
async fn blocking_work_keeps_its_slot_past_its_timeout() {
    let fixture = Fixture::new().await;
    let _nodes = [steady(&fixture).spawn(), steady(&fixture).spawn()];
    fixture.workers_become(2).await;
    let job = Work::of("acme", Act::Block("done".into()));
    let blocked = fixture.client.enqueue(&job).timeout(TIMEOUT).max_attempts(1).await.unwrap();
    recorded(&fixture, blocked, 1, Event::Started).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;

    // This one starts later with the same timeout, so the first one's has passed when it dies.
    let job = Work::of("witness", until("never"));
    let witness = fixture.client.enqueue(&job).timeout(TIMEOUT).max_attempts(1).await.unwrap();
    fixture.job_becomes(witness, JobState::Dead).await;
    slot_is_kept_until_done(&fixture, blocked, next).await;

    let job = fixture.job_becomes(blocked, JobState::Dead).await;
    assert!(job.failures()[0].error().contains("timed out"), "{job:?}");
}

#[tokio::test]
async fn blocking_work_keeps_its_slot_after_a_cancel() {
    let fixture = Fixture::new().await;
    let _node = steady(&fixture).spawn();
    let blocked = start(&fixture, "acme", Act::Block("done".into())).await;
    let witness = start(&fixture, "witness", until("never")).await;
    let next = enqueue(&fixture, "acme", Act::Nothing).await;

    for id in [blocked, witness] {
        assert_eq!(fixture.client.job(id).cancel().await.unwrap(), Cancellation::Stopping);
    }
    fixture.job_becomes(witness, JobState::Cancelled).await;
    slot_is_kept_until_done(&fixture, blocked, next).await;
    fixture.job_becomes(blocked, JobState::Cancelled).await;
}

async fn slot_is_kept_until_done(fixture: &Fixture, blocked: JobId, next: JobId) {
    a_round_passes(fixture).await;
    assert_eq!(fixture.job(blocked).await.state(), JobState::Running);
    assert_eq!(fixture.job(next).await.state(), JobState::Ready);
    fixture.journal.open("done");
    succeeds_in_one_run(fixture, next).await;
    assert_eq!(fixture.journal.peak("acme"), 1);
}

#[tokio::test]
async fn work_that_a_handler_leaves_behind_keeps_the_slot_and_learns_that_it_returned() {
    let fixture = Fixture::new().await;
    let (tell, mut told) = mpsc::unbounded_channel();
    let hasty = move |_: Other, ctx: Context, Shared(journal): Shared<Journal>| {
        let tell = tell.clone();
        async move {
            let (began, has_begun) = tokio::sync::oneshot::channel();
            let (watcher, done) = (ctx.clone(), journal.0.join("may-end"));
            tokio::spawn(async move { tell.send(watcher.cancelled().await) });
            let work = move || {
                began.send(()).unwrap();
                while !done.exists() && journal.0.exists() {
                    std::thread::sleep(Duration::from_millis(5));
                }
            };
            tokio::spawn(async move { ctx.spawn_blocking(work).await });
            has_begun.await.unwrap();
        }
    };
    let _worker = steady(&fixture).builder().handler(hasty).start().await.unwrap();
    let id = fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).await.unwrap();
    assert_eq!(within_patience("the reason", told.recv()).await, Some(StopReason::Returned));

    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    a_round_passes(&fixture).await;
    assert_eq!(fixture.job(next).await.state(), JobState::Ready);
    std::fs::write(fixture.journal.0.join("may-end"), "").unwrap();
    succeeds_at_first_attempt(&fixture, id).await;
    succeeds_in_one_run(&fixture, next).await;
}

async fn watchful_worker(spec: NodeSpec) -> (Worker, Reasons) {
    let reasons = Reasons::default();
    (spec.builder().handler(watchful).share(reasons.clone()).start().await.unwrap(), reasons)
}

#[tokio::test]
async fn a_handler_learns_of_its_timeout_and_cannot_turn_it_into_success() {
    let fixture = Fixture::new().await;
    let (_worker, reasons) = watchful_worker(steady(&fixture)).await;
    let id = fixture.client.enqueue(&Watchful {}).timeout(TIMEOUT).max_attempts(1).await.unwrap();

    assert_eq!(reasons.first().await, StopReason::TimedOut);
    let job = fixture.job_becomes(id, JobState::Dead).await;
    assert_eq!(job.output::<String>().unwrap(), None);
    assert!(job.failures()[0].error().contains("timed out"), "{job:?}");
}

#[tokio::test]
async fn a_handler_learns_of_a_cancel_and_cannot_turn_it_into_success() {
    let fixture = Fixture::new().await;
    let (_worker, reasons) = watchful_worker(steady(&fixture)).await;
    let id = fixture.client.enqueue(&Watchful {}).await.unwrap();
    reasons.starts_become(1).await;
    fixture.client.job(id).cancel().await.unwrap();

    assert_eq!(reasons.first().await, StopReason::Cancelled);
    let job = fixture.job_becomes(id, JobState::Cancelled).await;
    assert_eq!((job.output::<String>().unwrap(), job.failures().len()), (None, 0));
}

#[tokio::test]
async fn a_handler_learns_of_a_shutdown_and_cannot_turn_it_into_success() {
    let fixture = Fixture::new().await;
    let (worker, reasons) = watchful_worker(steady(&fixture)).await;
    let id = fixture.client.enqueue(&Watchful {}).await.unwrap();
    reasons.starts_become(1).await;
    within_patience("the shutdown", worker.shutdown_now()).await.unwrap();

    assert_eq!(reasons.first().await, StopReason::Shutdown);
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Ready, 0));
}

#[tokio::test]
async fn a_handler_learns_of_a_lost_lease_and_cannot_turn_it_into_success() {
    let fixture = Fixture::new().await;
    let link = Link::to(&fixture.url);
    let (_worker, reasons) = watchful_worker(through(&link, roomy(&fixture))).await;
    let id = fixture.client.enqueue(&Watchful {}).await.unwrap();
    reasons.starts_become(1).await;

    let renewals = hold_every(&link, call::RENEW);
    assert_eq!(reasons.first().await, StopReason::LeaseLost);
    drop(renewals);
    reasons.starts_become(2).await;
    let job = fixture.job(id).await;
    assert_eq!((job.state(), job.attempt()), (JobState::Running, 1));
}

#[tokio::test]
async fn a_handler_that_hears_of_a_stop_and_goes_on_is_dropped() {
    let fixture = Fixture::new().await;
    let deaf = |job: Other, ctx: Context, journal: Shared<Journal>| async move {
        ctx.cancelled().await;
        evenkeel_tests::other(job, ctx, journal).await
    };
    let _worker = steady(&fixture).builder().handler(deaf).start().await.unwrap();
    let id = fixture.client.enqueue(&Other(None, until("never"))).timeout(TIMEOUT).max_attempts(1).await.unwrap();

    fixture.job_becomes(id, JobState::Dead).await;
    assert_eq!(records(&fixture, id, Event::Dropped).len(), 1);
}

#[tokio::test]
async fn blocking_work_keeps_its_lease_when_the_application_drops_its_runtime() {
    let fixture = Fixture::new().await;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let runtime = Background(Some(runtime));
    let worker = roomy(&fixture).builder();
    runtime.0.as_ref().unwrap().spawn(async move { worker.start().await.unwrap().stopped().await });
    let blocked = start(&fixture, "acme", Act::Block("done".into())).await;
    drop(runtime);

    let _rescuer = steady(&fixture).spawn();
    let next = enqueue(&fixture, "acme", Act::Nothing).await;
    let after_the_lease = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(LEASE * 3).await.unwrap();
    fixture.job_becomes(after_the_lease, JobState::Succeeded).await;
    assert_eq!(fixture.job(blocked).await.failures().len(), 0, "the job was rescued");
    slot_is_kept_until_done(&fixture, blocked, next).await;
}

/// A runtime whose drop does not wait for blocking work, and so may happen in a task.
struct Background(Option<tokio::runtime::Runtime>);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_handler_whose_blocking_work_is_refused_at_shutdown_neither_succeeds_nor_uses_an_attempt() {
    let outcomes: [fn() -> Outcome; 4] =
        [Outcome::success, || Outcome::fail("refused"), || Outcome::give_up("refused"), || panic!("refused")];
    for outcome in outcomes {
        let fixture = Fixture::new().await;
        let (began, mut has_begun) = mpsc::unbounded_channel();
        // It never yields, so the refusal reaches it before the worker can drop it.
        let refused = move |_: Other, ctx: Context| {
            let began = began.clone();
            async move {
                began.send(()).unwrap();
                tokio::task::block_in_place(|| {
                    while !began.is_closed() && !matches!(ctx.spawn_blocking(|| ()).now_or_never(), Some(Err(_))) {
                        std::thread::sleep(Duration::from_millis(5));
                    }
                });
                outcome()
            }
        };
        let worker = steady(&fixture).builder().handler(refused).start().await.unwrap();
        let id = fixture.client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
        within_patience("the handler's start", has_begun.recv()).await.unwrap();
        within_patience("the shutdown", worker.shutdown_now()).await.unwrap();

        let job = fixture.job(id).await;
        assert_eq!((job.state(), job.attempt(), job.failures().len()), (JobState::Ready, 0, 0), "{job:?}");
    }
}
