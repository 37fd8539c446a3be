//! A group has one tier for the whole installation, and each queue says what that gives it.

use evenkeel::JobState;
use evenkeel_tests::scene::{
    add, add_held, all_succeed, assert_empty, finish, groups, let_a_claim_pass, queue, running, started, take, unpolled,
};
use evenkeel_tests::{Act, Declared, Elsewhere, Fixture};

use crate::controls::common::{add_crowd, assert_untouched, assign_crowd, declaring, only, room_of, spawn};

/// Groups may run one job, or three if they are `pro`.
async fn with_a_pro_tier() -> Fixture {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    queue(&fixture).tier("pro").set_concurrency(3).await.unwrap();
    fixture
}

#[tokio::test]
async fn three_processes_hold_each_group_to_the_limit_of_its_tier() {
    let fixture = Fixture::new().await;
    let tiers = vec![("pro".into(), 5), ("team".into(), 2)];
    let declared = Declared { group_concurrency: Some(1), tiers, ..Declared::default() };
    let _nodes = spawn(&fixture, 3, declaring(&fixture, declared)).await;
    fixture.client.assign_tiers([("a", "pro"), ("b", "team"), ("c", "unheard of")]).await.unwrap();

    let mut backlogs = Vec::new();
    for (group, limit) in [("a", 5), ("b", 2), ("c", 1), ("d", 1)] {
        let ids = add_held(&fixture, group, limit + 3).await;
        for &id in &ids[..limit] {
            started(&fixture, id).await;
        }
        backlogs.extend(ids);
    }
    let_a_claim_pass(&fixture).await;
    for id in backlogs {
        finish(&fixture, id).await;
    }
    assert_eq!(["a", "b", "c", "d"].map(|group| fixture.journal.peak(group)), [5, 2, 1, 1]);
}

#[tokio::test]
async fn a_better_tier_starts_jobs_at_once_and_a_worse_one_stops_nothing_that_runs() {
    let fixture = with_a_pro_tier().await;
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    let ids = add_held(&fixture, "acme", 4).await;
    started(&fixture, ids[0]).await;

    fixture.client.assign_tier("acme", "pro").await.unwrap();
    started(&fixture, ids[2]).await;
    fixture.client.unassign_tier("acme").await.unwrap();
    assert_eq!(running(&fixture, "acme").await, 3);
    finish(&fixture, ids[0]).await;
    finish(&fixture, ids[1]).await;
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &ids[3..]).await;
    finish(&fixture, ids[2]).await;
    assert_eq!(started(&fixture, ids[3]).await.attempt, 1);
}

#[tokio::test]
async fn a_throttled_group_starts_at_once_when_it_leaves_its_tier() {
    let fixture = Fixture::new().await;
    queue(&fixture).tier("trial").set_rate(only(1)).await.unwrap();
    fixture.client.assign_tier("acme", "trial").await.unwrap();
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    let ids = add(&fixture, "acme", 3).await;
    all_succeed(&fixture, &ids[..1]).await;
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &ids[1..]).await;

    fixture.client.unassign_tier("acme").await.unwrap();
    all_succeed(&fixture, &ids).await;
}

#[tokio::test]
async fn each_queue_gives_a_tier_its_own_limit() {
    let fixture = with_a_pro_tier().await;
    let elsewhere = fixture.client.queue("elsewhere");
    elsewhere.tier("pro").set_concurrency(2).await.unwrap();
    fixture.client.assign_tier("acme", "pro").await.unwrap();
    fixture.client.enqueue_many(vec![Elsewhere(Some("acme".into()), Act::Nothing); 9]).await.unwrap();

    assert_eq!(take(&elsewhere, 9).await.len(), 2);
    assert_eq!(room_of(&fixture, "acme").await, 3);
}

#[tokio::test]
async fn a_tier_that_is_assigned_in_a_transaction_blocks_nobody_and_holds_from_its_commit() {
    let fixture = with_a_pro_tier().await;
    let _nodes = spawn(&fixture, 2, unpolled(&fixture)).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.assign_tier("acme", "pro").on(&transaction).await.unwrap();

    let ids = add_held(&fixture, "acme", 3).await;
    started(&fixture, ids[0]).await;
    queue(&fixture).group("acme").set_weight(2).await.unwrap();
    fixture.client.assign_tier("birch", "pro").await.unwrap();
    let_a_claim_pass(&fixture).await;
    assert_untouched(&fixture, &ids[1..]).await;

    transaction.commit().await.unwrap();
    started(&fixture, ids[2]).await;
}

#[tokio::test]
async fn a_tier_whose_transaction_rolls_back_never_holds() {
    let fixture = with_a_pro_tier().await;
    fixture.client.assign_tier("birch", "pro").await.unwrap();
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.assign_tier("acme", "pro").on(&transaction).await.unwrap();
    fixture.client.unassign_tier("birch").on(&transaction).await.unwrap();
    transaction.rollback().await.unwrap();
    assert_eq!([room_of(&fixture, "acme").await, room_of(&fixture, "birch").await], [1, 3]);
}

#[tokio::test]
async fn a_tier_frees_its_group_although_the_queue_had_no_tiers_when_it_was_assigned() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(0).await.unwrap();
    add(&fixture, "a", 1).await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.assign_tier("a", "pro").on(&transaction).await.unwrap();

    queue(&fixture).tier("pro").set_concurrency(1).await.unwrap();
    add_crowd(&fixture, "crowd", 40, 1).await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    transaction.commit().await.unwrap();
    fixture.client.purge().await.unwrap();
    assert_eq!(groups(&take(&queue(&fixture), 9).await), "a");
}

#[tokio::test]
async fn tiers_are_assigned_from_sql_and_the_last_mention_of_a_group_counts() {
    let fixture = with_a_pro_tier().await;
    let assign = "select evenkeel.assign_tier('O''Neil 🦀', 'pro'), evenkeel.assign_tier('gone', 'pro');
        select evenkeel.assign_tiers('{up, down, gone, up, down}', '{free, pro, null, pro, free}');
        select evenkeel.assign_tiers('{}', '{}')";
    fixture.execute(assign).await;
    for (group, room) in [("O'Neil 🦀", 3), ("o'neil 🦀", 1), ("up", 3), ("down", 1), ("gone", 1)] {
        assert_eq!(room_of(&fixture, group).await, room, "{group}");
    }
}

#[tokio::test]
async fn bulk_assignments_in_opposite_orders_do_not_deadlock() {
    let fixture = with_a_pro_tier().await;
    let up = fixture.client.assign_tiers((0..3000).map(|n| (n, "pro")));
    let down = fixture.client.assign_tiers((0..3000).rev().map(|n| (n, "free")));
    tokio::try_join!(up.into_future(), down.into_future()).unwrap();
    assert_eq!(fixture.value::<i64>("select count(distinct tier) from evenkeel._tier_member").await, 1);
}

#[tokio::test]
async fn a_group_starts_whose_tier_changed_behind_a_long_run_of_other_changes() {
    let fixture = with_a_pro_tier().await;
    queue(&fixture).set_group_concurrency(0).await.unwrap();
    let _nodes = spawn(&fixture, 1, unpolled(&fixture)).await;
    add_crowd(&fixture, "crowd", 40, 1).await;
    let_a_claim_pass(&fixture).await;

    // One claim reads about a thousand changes. Were each of these answered with the rest that follows
    // contention, they would outlast the test's patience.
    let others = "insert into evenkeel._note (queue, news, group_keys)
        select 'main', 'changed_tier', array_fill('other'::text, '{1000}') from generate_series(1, 120)";
    fixture.execute(others).await;
    assign_crowd(&fixture, "crowd", 40, "pro").await;
    fixture.count_becomes(0, JobState::Ready).await;
}
