//! Groups and jobs that a control holds back add nothing to the cost of a claim.

use evenkeel::Rate;
use evenkeel_tests::meter::{MOST_GROWTH, Meter, WANT};
use evenkeel_tests::{Fixture, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{add, age_running_jobs, awake, queue, take},
};

use crate::controls::common::{add_crowd, assign_crowd, claim, only};

const CROWD: usize = 10_000;

/// Adds steps of the kind `work`. The group and the sequence are expressions of their number `n`.
fn insert_steps(steps: usize, group: &str, sequence: &str) -> String {
    format!(
        "evenkeel._insert(array_fill('main'::text, '{{{steps}}}'), array_fill('work'::text, '{{{steps}}}'),
            array(select {group} from generate_series(1, {steps}) n), array_fill('null'::text, '{{{steps}}}'), null, null, null,
            array(select jsonb_build_object('sequence_key', {sequence}) from generate_series(1, {steps}) n), false)"
    )
}

/// With one group asleep and the jobs that the measured claim takes, and that claim's cost.
async fn with_a_controlled_baseline() -> (Meter, u64) {
    let meter = Meter::empty().await;
    queue(&meter.fixture).tier("trial").set_rate(only(1)).await.unwrap();
    add(&meter.fixture, "paused", 1).await;
    queue(&meter.fixture).group("paused").pause().await.unwrap();
    claim(&meter.fixture, 1).await;
    meter.add_groups("work", "small", WANT).await;
    let baseline = meter.cost(WANT).await;
    claim(&meter.fixture, 100).await;
    (meter, baseline)
}

async fn assert_flat_once_asleep(meter: &Meter, baseline: u64) {
    eventually("the crowd is asleep", async || {
        claim(&meter.fixture, 1).await;
        awake(&meter.fixture).await == 0
    })
    .await;
    meter.fixture.execute("vacuum").await;
    meter.add_groups("work", "small again", WANT).await;
    meter.assert_flat(baseline).await;
}

/// As many calls of `pause` would.
async fn pause_crowd(fixture: &Fixture) {
    let pause = format!(
        "insert into evenkeel._limit (queue_id, scope, name, declared, paused)
        select evenkeel._queue_id('main'), 'group', 'crowd ' || n, false, true from generate_series(1, {CROWD}) n"
    );
    fixture.execute(&pause).await;
}

#[tokio::test]
async fn a_paused_crowd_adds_no_cost_once_it_is_asleep() {
    let (meter, baseline) = with_a_controlled_baseline().await;
    pause_crowd(&meter.fixture).await;
    add_crowd(&meter.fixture, "crowd", CROWD, 2).await;
    assert_flat_once_asleep(&meter, baseline).await;
}

#[tokio::test]
async fn a_throttled_crowd_adds_no_cost_once_it_is_asleep() {
    let (meter, baseline) = with_a_controlled_baseline().await;
    assign_crowd(&meter.fixture, "crowd", CROWD, "trial").await;
    add_crowd(&meter.fixture, "crowd", CROWD, 2).await;
    let mut started = 0;
    eventually("one job of each group", async || {
        started += claim(&meter.fixture, 1000).await.0;
        usize::try_from(started) == Ok(CROWD)
    })
    .await;
    assert_flat_once_asleep(&meter, baseline).await;
}

#[tokio::test]
async fn a_crowd_that_long_jobs_fill_adds_no_cost_once_it_is_asleep() {
    let (meter, baseline) = with_a_controlled_baseline().await;
    add_crowd(&meter.fixture, "crowd", CROWD, 2).await;
    meter.read_mail().await;
    assert_eq!(usize::try_from(claim(&meter.fixture, 20_000).await.0), Ok(CROWD));
    age_running_jobs(&meter.fixture).await;
    assert_flat_once_asleep(&meter, baseline).await;
}

#[tokio::test]
async fn a_crowd_with_weights_is_never_taken_for_empty_and_adds_no_cost() {
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    queue(fixture).tier("pro").set_weight(2).await.unwrap();
    assign_crowd(fixture, "small", WANT, "pro").await;
    add_crowd(fixture, "small", WANT, 2).await;
    let baseline = meter.cost(WANT).await;

    assign_crowd(fixture, "crowd", CROWD, "pro").await;
    add_crowd(fixture, "crowd", CROWD, 2).await;
    meter.read_mail().await;
    assert_eq!(take(&queue(fixture), 1).await.len(), 1);
    eventually("claims have read the assignments", async || claim(fixture, 0).await.1.is_none()).await;
    fixture.execute("vacuum").await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn a_backlog_of_jobs_that_use_a_resource_adds_no_cost() {
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    fixture.client.resource("host").set_concurrency(100).await.unwrap();
    let add_users = |jobs: usize| {
        format!(
            r#"select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('small ' || n % {WANT}),
                array_agg('null'::text), null, null, null,
                array_agg('{{"uses": [{{"resource": "host", "key": "a", "cost": 1}}]}}'::jsonb), false)
            from generate_series(1, {jobs}) n"#
        )
    };
    fixture.execute(&add_users(2 * WANT)).await;
    let baseline = meter.cost(WANT).await;

    fixture.execute(&add_users(5 * CROWD)).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn the_successors_in_a_sequence_add_no_cost() {
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    queue(fixture).set_group_concurrency(5).await.unwrap();
    let heads = insert_steps(WANT, "'small ' || n", "'order'");
    fixture.execute(&format!("select {heads}")).await;
    let (claiming, joining) = (meter.cost(WANT).await, meter.buffers(&heads).await);

    fixture.execute(&format!("select {}", insert_steps(100_000, "'small 1'::text", "'order'"))).await;
    meter.assert_flat(claiming).await;
    assert!(meter.buffers(&heads).await as f64 <= joining as f64 * MOST_GROWTH, "the cost of an enqueue has grown");
}

#[tokio::test]
async fn another_queues_running_jobs_add_no_cost_under_a_cap() {
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    queue(fixture).set_concurrency(100).await.unwrap();
    // The first claim under a cap counts the jobs that began before it.
    claim(fixture, 1).await;
    meter.add_groups("work", "small", WANT).await;
    let baseline = meter.cost(WANT).await;

    fixture.client.queue("elsewhere").set_concurrency(1_000_000).await.unwrap();
    let run =
        "select evenkeel._insert(array_agg('elsewhere'::text), array_agg('work'::text), array_agg(repeat('x', 400)),
            array_agg('null'::text), null, null, null, null, false)
        from generate_series(1, 10000);
        select evenkeel._claim_for_fetch('elsewhere', '{work}', '{1}', 1, 10000, 3600)";
    fixture.execute(run).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn plans_made_for_empty_tables_stay_cheap_when_every_control_is_in_heavy_use() {
    let meter = Meter::empty().await;
    let (fixture, queue) = (&meter.fixture, queue(&meter.fixture));
    queue.set_concurrency(1000).await.unwrap();
    queue.set_rate(Rate::per_second(100_000)).await.unwrap();
    queue.set_group_rate(only(1)).await.unwrap();
    queue.tier("pro").set_weight(2).await.unwrap();
    fixture.execute(&format!("select {}", insert_steps(2, "'running'::text", "'order'"))).await;
    claim(fixture, 1).await;
    add(fixture, "paused", 1).await;
    queue.group("paused").pause().await.unwrap();
    queue.group("snoozed").snooze(HOUR).await.unwrap();
    fixture.execute("vacuum analyze").await;
    fixture.execute(&format!("select {}", insert_steps(2 * WANT, &format!("'small ' || n % {WANT}"), "'order'"))).await;
    let (claiming, finishing) = (meter.cost(WANT).await, meter.cost_of_finishing(1, "succeeded").await);

    // Long keys make an index that is read whole cost many buffers. A temporary table would discard the plans.
    let fill = "with crowd as (
            select q.id as queue_id, q.book, repeat('crowd ', 20) || n as key, now() + '1 day' as later
            from evenkeel._queue q, generate_series(1, 10000) n where q.name = 'main'
        ), limits as (
            insert into evenkeel._limit (queue_id, scope, name, declared, paused)
            select queue_id, 'group', key, false, true from crowd
        ), tiers as (insert into evenkeel._tier_member select key, 'pro' from crowd),
        buckets as (insert into evenkeel._bucket select queue_id, key, 1, now(), later, later from crowd),
        snoozes as (insert into evenkeel._snooze select queue_id, key, later from crowd),
        accounts as (
            insert into evenkeel._account (book, pool, group_key, has_jobs, since, vtime, wake_at)
            select book, (select min(pool) from evenkeel._round), key, true, 0, 0, later from crowd
            union all select book, 99, key, true, 0, null, null from crowd
        ), flows as (insert into evenkeel._flow select book, 99, key, convert_to(key, 'UTF8'), 'other', 0, 1, 1 from crowd),
        mail as (insert into evenkeel._mail (queue, entries) select key, 0 from crowd),
        steps as (insert into evenkeel._sequence select sha256(convert_to(key, 'UTF8')), true, 1 from crowd)
        insert into evenkeel._note (queue, news) select key, 'left_sequence' from crowd";
    fixture.execute(fill).await;
    let cost = meter.cost_of_finishing(1, "succeeded").await;
    assert!(cost as f64 <= finishing as f64 * MOST_GROWTH, "finishing cost {finishing} buffers, and now {cost}");
    meter.assert_flat(claiming).await;
}
