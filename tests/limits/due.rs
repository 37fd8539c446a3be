//! Groups take turns among the jobs, deadlines and schedules that are due.

use evenkeel::{JobState, Schedule, Timing};
use evenkeel_core::engine::Session;
use evenkeel_tests::{
    Act, Fixture, HOUR, PATIENCE, Work,
    meter::{MOST_GROWTH, Meter},
    scene::analyze,
};

const PROMOTE: &str = "evenkeel._promote_due_jobs('{main}')";
/// The start of a minute that has passed.
const THEN: &str = "timestamptz '2020-01-01 00:00Z'";

/// Adds scheduled jobs. Their group and time are expressions of their number `n`.
async fn schedule_jobs(fixture: &Fixture, jobs: usize, group: &str, run_at: &str) {
    let insert = format!(
        "insert into evenkeel._scheduled (id, created_at, run_at, priority, queue, kind, group_key, payload)
        select nextval('evenkeel._job_id'), now(), {run_at}, 0, 'main', 'work', {group}, 'null'
        from generate_series(1, {jobs}) n"
    );
    fixture.execute(&insert).await;
}

async fn promote(fixture: &Fixture) -> i32 {
    fixture.value(&format!("select {PROMOTE}")).await
}

async fn count(fixture: &Fixture, group: &str, state: &str) -> i64 {
    let sql = format!("select count(*) from evenkeel._job where group_key = '{group}' and state = '{state}'");
    fixture.value(&sql).await
}

#[tokio::test]
async fn a_job_that_is_due_amid_a_flood_is_in_the_first_batch() {
    for (tenants, apart) in [(1, "0"), (1, "1 ms"), (1, "1 s"), (300, "0"), (300, "1 ms")] {
        let fixture = Fixture::new().await;
        let time_of = |n: &str| format!("{THEN} + {n} * interval '{apart}'");
        schedule_jobs(&fixture, 5000, &format!("'flood ' || n % {tenants}"), &time_of("n")).await;
        schedule_jobs(&fixture, 2, "(array['quiet', ''])[n]", &time_of("3000")).await;
        schedule_jobs(&fixture, 1, "'quiet'", "now() + interval '1 hour'").await;

        assert_eq!(promote(&fixture).await, 1000);
        let ready = (count(&fixture, "quiet", "ready").await, count(&fixture, "", "ready").await);
        assert_eq!(ready, (1, 1), "behind {tenants} tenants whose jobs are {apart} apart");
    }
}

#[tokio::test]
async fn a_job_that_has_just_fallen_due_does_not_wait_for_the_backlog_of_days() {
    let fixture = Fixture::new().await;
    schedule_jobs(&fixture, 5000, "'flood ' || n % 7", &format!("{THEN} + n * interval '1 minute'")).await;
    schedule_jobs(&fixture, 1, "'quiet'", "now()").await;
    promote(&fixture).await;
    assert_eq!(count(&fixture, "quiet", "ready").await, 1);
}

#[tokio::test]
async fn more_groups_than_a_batch_holds_each_get_a_turn_in_one_round() {
    let fixture = Fixture::new().await;
    schedule_jobs(&fixture, 15_000, "'flood ' || n % 2500", THEN).await;
    schedule_jobs(&fixture, 400, "'quiet ' || n", &format!("{THEN} + interval '1 s'")).await;
    for _ in 0..3 {
        assert_eq!(promote(&fixture).await, 1000);
    }
    assert_eq!(fixture.value::<i64>("select count(distinct group_key) from evenkeel._ready").await, 2900);
}

#[tokio::test]
async fn groups_that_have_just_fallen_due_have_a_round_of_their_own() {
    let fixture = Fixture::new().await;
    schedule_jobs(&fixture, 10_000, "'old ' || n", THEN).await;
    let walks = "select evenkeel._due_in_turn(
            'select ctid as place, group_key, run_at as due_at, 1 as size from evenkeel._scheduled where queue = $1',
            'main', timestamptz '2021-01-01 00:00:30Z', 1000)
        from generate_series(1, 3)";
    schedule_jobs(&fixture, 3000, "'new ' || n % 1400", "timestamptz '2021-01-01 00:00Z'").await;
    let reached = format!(
        "select count(distinct group_key) from evenkeel._scheduled
        where ctid = any(array(select unnest(w.places) from ({walks}) w(places))) and starts_with(group_key, 'new')"
    );
    assert_eq!(fixture.value::<i64>(&reached).await, 1400);
}

#[tokio::test]
async fn the_jobs_of_one_group_become_ready_in_the_order_of_their_times_and_none_too_soon() {
    let fixture = Fixture::new().await;
    schedule_jobs(&fixture, 2500, "'flood'", &format!("{THEN} - n * interval '1 s'")).await;
    schedule_jobs(&fixture, 3, "'flood'", "(array[now() + '1 hour', '9000-01-01', 'infinity'])[n]").await;
    let is_in_order =
        "select (select max(run_at) from evenkeel._ready) < (select min(run_at) from evenkeel._scheduled)";
    for jobs in [1000, 1000, 500, 0] {
        assert_eq!(promote(&fixture).await, jobs);
        assert!(fixture.value::<bool>(is_in_order).await);
    }
}

#[tokio::test]
async fn due_jobs_that_a_transaction_holds_hide_no_others() {
    let fixture = Fixture::new().await;
    schedule_jobs(&fixture, 3000, "'flood'", THEN).await;
    let holder = fixture.connection().await;
    holder.batch_execute(&fixture.sql(&format!("begin; select {PROMOTE}"))).await.unwrap();
    assert_eq!(promote(&fixture).await, 1000);
    holder.batch_execute("rollback").await.unwrap();
}

#[tokio::test]
async fn groups_whose_jobs_are_far_off_cost_nothing_with_or_without_a_flood() {
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    let add_far_off = async || schedule_jobs(fixture, 30_000, "'far ' || n", "now() + interval '1 hour'").await;
    meter.buffers(PROMOTE).await;
    add_far_off().await;
    let idle = meter.buffers(PROMOTE).await;
    assert!(idle <= 5, "{idle} buffers with nothing due");

    fixture.execute("truncate evenkeel._scheduled").await;
    schedule_jobs(fixture, 3000, "'flood'", THEN).await;
    let alone = meter.buffers(PROMOTE).await;
    add_far_off().await;
    let with_old_plans = meter.buffers(PROMOTE).await;
    analyze(fixture).await;
    let among_many = with_old_plans.max(meter.buffers(PROMOTE).await);
    assert!(among_many as f64 <= alone as f64 * MOST_GROWTH, "{alone} buffers alone, and {among_many} among many");
}

#[tokio::test]
async fn a_deadline_that_passes_amid_a_flood_of_them_is_in_the_first_batch() {
    let fixture = Fixture::new().await;
    let enqueue = format!(
        "select evenkeel._insert(
            array_agg('main'::text), array_agg('work'::text), array_agg(case n when 2000 then 'quiet' else 'flood' end),
            array_agg('null'::text), null, null, null,
            array_agg(jsonb_build_object('deadline', {THEN} + n * interval '1 ms')), false)
        from generate_series(1, 3000) n;
        select evenkeel._expire_overdue()"
    );
    fixture.execute(&enqueue).await;
    assert_eq!((count(&fixture, "quiet", "dead").await, fixture.count(JobState::Dead).await), (1, 1000));
}

#[tokio::test]
async fn a_tick_that_is_due_amid_a_flood_of_them_is_in_the_first_batch() {
    for tenants in [1, 300] {
        let fixture = Fixture::new().await;
        let hourly = Schedule::new("sync", Timing::every(HOUR).unwrap(), Work::of("quiet", Act::Nothing));
        fixture.client.set_schedule(hourly).await.unwrap();
        let same = "settled_until, declared, every_ms, overlap, queue, kind, priority, payload";
        // The flood's schedules each have years to catch up on.
        let flood = format!(
            "update evenkeel._schedule set settled_until = {THEN} - interval '1 hour', due_at = {THEN} + interval '1 s';
            insert into evenkeel._schedule (group_key, name, due_at, missed_ticks, {same})
            select 'flood ' || n % {tenants}, n, {THEN}, 'all', {same} from evenkeel._schedule, generate_series(1, 3000) n"
        );
        fixture.execute(&flood).await;

        let mut session = Session::new(fixture.client.clone(), PATIENCE);
        let plans = session.plan_ticks().await.unwrap();
        assert_eq!(session.fire(plans).await.unwrap().moved, 500);
        assert_eq!(count(&fixture, "quiet", "ready").await, 1, "behind {tenants} tenants");
    }
}
