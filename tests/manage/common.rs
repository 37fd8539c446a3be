//! Jobs in every state, and ways to look behind the views.

use evenkeel::{Fetched, FetchedJob, JobFilter, JobId, JobState, NewJob, Outcome, observe::JobInfo};
use evenkeel_tests::{Act, Fixture, QUEUE, Work, eventually, within_patience};
pub(crate) use evenkeel_tests::{
    HOUR,
    scene::{add, is_awaited, let_first_polls_pass, start, unpolled},
};

pub(crate) async fn add_scheduled(fixture: &Fixture, group: &str, jobs: usize) -> Vec<JobId> {
    let job = NewJob::new(&Work::of(group, Act::Nothing)).delay(HOUR);
    fixture.client.enqueue_many(vec![job; jobs]).await.unwrap()
}

/// Fetches until the answer is not busy. No jobs means empty.
pub(crate) async fn take(fixture: &Fixture, jobs: u32) -> Vec<FetchedJob> {
    within_patience("an answer other than busy", async {
        loop {
            match fixture.client.queue(QUEUE).fetch(jobs).await.unwrap() {
                Fetched::Jobs(jobs) => return jobs,
                Fetched::Empty => return Vec::new(),
                Fetched::Busy => {}
            }
        }
    })
    .await
}

/// Adds a job and fetches it. No other job may be able to start.
pub(crate) async fn add_fetched(fixture: &Fixture, group: &str) -> FetchedJob {
    let id = add(fixture, group, 1).await[0];
    let job = take(fixture, 1).await.remove(0);
    assert_eq!(job.id(), id);
    job
}

/// Adds a dead job, which has a failure and progress.
pub(crate) async fn add_dead(fixture: &Fixture, group: &str) -> JobId {
    let job = add_fetched(fixture, group).await;
    job.set_progress(&1).await.unwrap();
    job.finish(Outcome::give_up("Out of paper")).await.unwrap();
    job.id()
}

/// One job in each state but `Suspended`, in the order of [`JobState::ALL`].
pub(crate) async fn add_one_of_each(fixture: &Fixture, group: &str) -> [JobId; 6] {
    let succeeded = add_fetched(fixture, group).await;
    succeeded.complete().await.unwrap();
    let dead = add_dead(fixture, group).await;
    let running = add_fetched(fixture, group).await.id();
    let [cancelled, ready] = add(fixture, group, 2).await.try_into().unwrap();
    fixture.client.job(cancelled).cancel().await.unwrap();
    [add_scheduled(fixture, group, 1).await[0], ready, running, succeeded.id(), dead, cancelled]
}

pub(crate) async fn state(fixture: &Fixture, id: JobId) -> Option<JobState> {
    fixture.client.job(id).get().await.unwrap().map(|job| job.state())
}

pub(crate) async fn becomes_gone(fixture: &Fixture, id: JobId) {
    eventually(&format!("job {id} is gone"), async || state(fixture, id).await.is_none()).await;
}

/// The ids on all pages, oldest first.
pub(crate) async fn listed(filter: &JobFilter) -> Vec<JobId> {
    let (mut ids, mut cursor) = (Vec::new(), None);
    loop {
        let page = filter.list().oldest_first().after(cursor).await.unwrap();
        ids.extend(page.items().iter().map(JobInfo::id));
        cursor = page.cursor();
        if cursor.is_none() {
            return ids;
        }
    }
}

/// Failures and progress whose jobs are gone.
pub(crate) async fn orphans(fixture: &Fixture) -> i64 {
    let orphans = "select count(*)
        from (select job_id from evenkeel._failure union all select job_id from evenkeel._progress) trace
        where job_id not in (select id from evenkeel.jobs)";
    fixture.value(orphans).await
}

/// Ends the leases of all fetched jobs.
pub(crate) async fn expire_leases(fixture: &Fixture) {
    fixture.execute("update evenkeel._running set expires_at = now() - interval '1 s' where worker_id is null").await;
}
