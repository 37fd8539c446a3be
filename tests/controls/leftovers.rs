//! A group with no jobs and no settings leaves nothing behind.

use evenkeel::{JobState, Outcome, Rate};
use evenkeel_tests::{Act, Declared, Fixture, Step, Work};
use evenkeel_tests::{
    HOUR, MINUTE,
    scene::{add, all_succeed, assert_empty, queue, take},
};

use crate::controls::common::{add_crowd, add_steps, assign_crowd, declaring, let_time_pass, only, room_of};

/// The tables that have rows, apart from history and from those that do not grow with groups.
async fn leftovers(fixture: &Fixture) -> Vec<String> {
    let tables = "select array_agg(relname::text order by relname) from pg_class
        where relkind = 'r' and relnamespace = (select relnamespace from pg_class where oid = 'evenkeel.jobs'::regclass)
            and relname not in ('_finished', '_failure', '_queue', '_kind', '_declared', '_rollup', '_census', '_migration',
                '_round', '_pooled_kind', '_usage')";
    let mut leftovers = Vec::new();
    for table in fixture.value::<Vec<String>>(tables).await {
        let filter = match table.as_str() {
            "_limit" => "scope = 'group'",
            _ => "true",
        };
        if fixture.value(&format!("select exists (select from evenkeel.{table} where {filter})")).await {
            leftovers.push(table);
        }
    }
    leftovers
}

async fn assert_nothing_is_left(fixture: &Fixture) {
    fixture.purge().await;
    assert_eq!(leftovers(fixture).await, [""; 0]);
}

#[tokio::test]
async fn a_rate_is_remembered_until_it_has_refilled_and_no_longer() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_rate(only(2)).await.unwrap();
    queue(&fixture).set_rate(Rate::per_second(100_000)).await.unwrap();
    add_crowd(&fixture, "crowd", 150, 1).await;
    add(&fixture, "acme", 1).await;
    let fetch_and_finish = "select evenkeel._finish_attempts(
            array(select unnest(ids) order by 1), array_fill(claim, array[cardinality(ids)]),
            array_fill('succeeded'::text, array[cardinality(ids)]), null, null)
        from evenkeel._claim_for_fetch('main', '{work}', '{1}', 1, 1000, 3600)";
    fixture.execute(fetch_and_finish).await;
    add(&fixture, "acme", 1).await;
    fixture.execute(fetch_and_finish).await;

    let_time_pass(&fixture, 90 * MINUTE).await;
    fixture.client.purge().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 1);
    let_time_pass(&fixture, 30 * MINUTE).await;
    assert_nothing_is_left(&fixture).await;
}

#[tokio::test]
async fn a_snooze_is_remembered_until_it_has_ended_and_no_longer() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    take(&queue(&fixture), 1).await[0].finish(Outcome::snooze_group(HOUR)).await.unwrap();
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    fixture.client.job(id).cancel().await.unwrap();
    fixture.client.purge().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 0);
    let_time_pass(&fixture, HOUR).await;
    assert_nothing_is_left(&fixture).await;
}

#[tokio::test]
async fn settings_and_tiers_that_are_cleared_leave_nothing() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    add(&fixture, "acme", 1).await;
    queue(&fixture).tier("pro").set_weight(2).await.unwrap();
    assign_crowd(&fixture, "crowd", 2500, "pro").await;
    acme.set_concurrency(1).await.unwrap();
    acme.set_rate(only(1)).await.unwrap();
    acme.set_weight(2).await.unwrap();
    acme.pause().await.unwrap();

    acme.clear_concurrency().await.unwrap();
    acme.clear_rate().await.unwrap();
    acme.clear_weight().await.unwrap();
    acme.resume().await.unwrap();
    take(&queue(&fixture), 1).await[0].complete().await.unwrap();
    fixture
        .execute("select evenkeel.assign_tiers(array_agg(group_key), array_agg(null::text)) from evenkeel._tier_member")
        .await;
    fixture.client.unassign_tier("never assigned").await.unwrap();
    assert_nothing_is_left(&fixture).await;
}

#[tokio::test]
async fn a_group_whose_jobs_are_cancelled_while_it_is_held_for_good_leaves_nothing() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(0).await.unwrap();
    queue(&fixture).tier("pro").set_concurrency(1).await.unwrap();
    let id = add(&fixture, "acme", 1).await[0];
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    fixture.client.job(id).cancel().await.unwrap();
    assert_nothing_is_left(&fixture).await;
}

#[tokio::test]
async fn a_purge_keeps_the_way_to_a_sleeping_groups_jobs() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 2).await;
    queue(&fixture).group("acme").pause().await.unwrap();
    assert_empty(queue(&fixture).fetch(9).await.unwrap());
    fixture.client.purge().await.unwrap();
    queue(&fixture).group("acme").resume().await.unwrap();
    fixture.client.purge().await.unwrap();
    assert_eq!(take(&queue(&fixture), 9).await.len(), 2);
}

#[tokio::test]
async fn sequences_leave_nothing_however_their_steps_end() {
    let fixture = Fixture::new().await;
    let steps = add_steps(&fixture, 4).await;
    take(&queue(&fixture), 1).await[0].complete().await.unwrap();
    take(&queue(&fixture), 1).await[0].finish(Outcome::give_up("no use")).await.unwrap();
    for &id in steps[2..].iter().rev() {
        fixture.client.job(id).cancel().await.unwrap();
    }
    assert_nothing_is_left(&fixture).await;
}

#[tokio::test]
async fn a_worker_with_limits_of_its_own_leaves_nothing() {
    let fixture = Fixture::new().await;
    let mut ids =
        fixture.client.enqueue_many(["a", "b", "c"].map(|group| Work::of(group, Act::Nothing))).await.unwrap();
    ids.push(fixture.client.enqueue(&Step(None, "order".into(), Act::Nothing)).await.unwrap());
    let spec = declaring(&fixture, Declared { group_slots: Some(1), ..Declared::default() });
    let worker = spec.builder().handler(evenkeel_tests::step).slots(1).start().await.unwrap();
    all_succeed(&fixture, &ids).await;
    worker.shutdown().await.unwrap();
    assert_eq!(fixture.count(JobState::Succeeded).await, 4);
    assert_nothing_is_left(&fixture).await;
}
