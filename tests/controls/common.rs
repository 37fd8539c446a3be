//! Workers, claims and the passing of time, as these tests need them.

use std::time::Duration;

use evenkeel::{Fetched, JobId, JobState, Rate};
use evenkeel_tests::scene::{assert_empty, let_first_polls_pass, queue, unpolled};
use evenkeel_tests::{Act, Declared, Event, Fixture, Node, NodeSpec, Step, VitalStep, Work, eventually};

/// So many claims, and then none for longer than any test.
pub(crate) fn only(claims: u32) -> Rate {
    Rate::per_hour(1).with_burst(claims)
}

pub(crate) fn declaring(fixture: &Fixture, declared: Declared) -> NodeSpec {
    NodeSpec { declared: Some(declared), ..unpolled(fixture) }
}

pub(crate) fn serving(fixture: &Fixture, kinds: &[&str]) -> NodeSpec {
    NodeSpec { kinds: kinds.iter().map(|&kind| kind.to_owned()).collect(), ..unpolled(fixture) }
}

/// Starts worker processes, and waits until they are past their first polls.
pub(crate) async fn spawn(fixture: &Fixture, processes: usize, spec: NodeSpec) -> Vec<Node> {
    let before: i64 = fixture.value("select count(*) from evenkeel._worker").await;
    let nodes = (0..processes).map(|_| spec.spawn()).collect();
    fixture.workers_become(before + i64::try_from(processes).unwrap()).await;
    let_first_polls_pass(fixture).await;
    nodes
}

/// Has a worker claim, and waits until that claim is over. This needs no job to start.
pub(crate) async fn let_a_worker_try(fixture: &Fixture) {
    let claims = async || fixture.value::<i64>("select last_value + is_called::int from evenkeel._claim_token").await;
    let before = claims().await;
    fixture.execute("select evenkeel._announce('main')").await;
    eventually("a claim", async || claims().await > before).await;
    fixture.execute("select pg_advisory_xact_lock(evenkeel.lock_class(), evenkeel._queue_id('main'))").await;
}

/// These jobs are ready, and no claim has ever taken one.
pub(crate) async fn assert_untouched(fixture: &Fixture, ids: &[JobId]) {
    for &id in ids {
        let job = fixture.job(id).await;
        assert_eq!((job.state(), job.attempt()), (JobState::Ready, 0), "job {id}");
        assert_eq!(job.run_at(), job.created_at(), "job {id} was put back");
    }
}

/// The starts of these jobs, oldest first, once it is checked that no two of their handlers overlapped.
pub(crate) fn one_at_a_time(fixture: &Fixture, ids: &[JobId]) -> Vec<JobId> {
    assert_eq!(fixture.journal.peak_of(|record| ids.contains(&record.id)), 1);
    starts(fixture, ids)
}

pub(crate) fn starts(fixture: &Fixture, ids: &[JobId]) -> Vec<JobId> {
    fixture.journal.all(Event::Started).iter().map(|record| record.id).filter(|id| ids.contains(id)).collect()
}

/// How many of 20 new jobs of this group may start at once, found by a fetch that is rolled back.
pub(crate) async fn room_of(fixture: &Fixture, group: &str) -> usize {
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.enqueue_many(vec![Work::of(group, Act::Nothing); 20]).on(&transaction).await.unwrap();
    let fetched = queue(fixture).fetch(100).on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    match fetched {
        Fetched::Jobs(jobs) => jobs.len(),
        other => {
            assert_empty(other);
            0
        }
    }
}

/// Makes a claim for `Work`, and returns how many jobs it took and how soon it says to claim again.
pub(crate) async fn claim(fixture: &Fixture, want: u32) -> (i32, Option<Duration>) {
    let claim = format!(
        "select coalesce(cardinality(ids), 0), date_part('epoch', due_at - clock_timestamp())
        from evenkeel._claim_jobs(evenkeel._queue_id('main'), '{{work}}', 0, '{{20}}', {want}, {want}, null, null, '1 hour', null)"
    );
    let row = fixture.connection().await.query_typed_one(&fixture.sql(&claim), &[]).await.unwrap();
    (row.get(0), row.get::<_, Option<f64>>(1).map(|seconds| Duration::from_secs_f64(seconds.max(0.0))))
}

/// Moves every time that rates and snoozes have stored into the past.
pub(crate) async fn let_time_pass(fixture: &Fixture, time: Duration) {
    let time = format!("interval '{} seconds'", time.as_secs());
    let shift = format!(
        "update evenkeel._bucket set spent_at = spent_at - {time}, refilled_at = refilled_at - {time}, check_at = check_at - {time};
        update evenkeel._snooze set until = until - {time};
        update evenkeel._account set wake_at = wake_at - {time}"
    );
    fixture.execute(&shift).await;
}

/// Adds jobs to each of the groups `PREFIX 1` to `PREFIX groups`.
pub(crate) async fn add_crowd(fixture: &Fixture, prefix: &str, groups: usize, jobs_each: usize) {
    let enqueue = format!(
        "select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('{prefix} ' || n),
            array_agg(format('[\"{prefix} %s\", \"Nothing\"]', n)), null, null, null, null, true)
        from generate_series(1, {groups}) n, generate_series(1, {jobs_each})"
    );
    fixture.execute(&enqueue).await;
}

/// Puts the groups of [`add_crowd`] in a tier.
pub(crate) async fn assign_crowd(fixture: &Fixture, prefix: &str, groups: usize, tier: &str) {
    fixture.client.assign_tiers((1..=groups).map(|n| (format!("{prefix} {n}"), tier))).await.unwrap();
}

/// A step in the usual group and sequence.
pub(crate) fn step(act: Act) -> Step {
    Step(Some("acme".into()), "order".into(), act)
}

pub(crate) fn vital_step(act: Act) -> VitalStep {
    VitalStep(Some("acme".into()), "order".into(), act)
}

/// Adds steps that succeed at once.
pub(crate) async fn add_steps(fixture: &Fixture, steps: usize) -> Vec<JobId> {
    fixture.client.enqueue_many(vec![step(Act::Nothing); steps]).await.unwrap()
}
