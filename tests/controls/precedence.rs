//! Which setting holds: the group's own, then its tier's, then the queue's, and of each the live one before the declared.

use evenkeel::{Limit, Queue, Rate, Tier};
use evenkeel_tests::{Act, Fixture, QUEUE, Work};
use evenkeel_tests::{
    HOUR,
    scene::{jobs, queue, with_equal_jobs},
};

use crate::controls::common::{only, room_of};

const ALL: usize = 20;

async fn declare(fixture: &Fixture, queue: Queue) {
    fixture.node().builder().queue(queue).start().await.unwrap().shutdown().await.unwrap();
}

async fn with_acme_in_pro() -> Fixture {
    let fixture = with_equal_jobs().await;
    fixture.client.assign_tier("acme", "pro").await.unwrap();
    fixture
}

/// How many starts `acme` has before the next group's first, found by fetches that are rolled back.
async fn weight_of_acme(fixture: &Fixture) -> usize {
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let backlogs = ["acme", "zinc"].into_iter().flat_map(|group| vec![Work::of(group, Act::Nothing); ALL]);
    fixture.client.enqueue_many(backlogs).on(&transaction).await.unwrap();
    let mut starts = 0;
    while jobs(queue(fixture).fetch(1).on(&transaction).await.unwrap())[0].group() == Some("acme") {
        starts += 1;
    }
    transaction.rollback().await.unwrap();
    starts
}

#[tokio::test]
async fn each_source_of_a_groups_limit_wins_over_the_next() {
    let fixture = with_acme_in_pro().await;
    let queue = queue(&fixture);
    queue.group("acme").set_concurrency(3).await.unwrap();
    queue.tier("pro").set_concurrency(5).await.unwrap();
    queue.set_group_concurrency(4).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).group_concurrency(2).tier(Tier::new("pro").concurrency(1))).await;

    assert_eq!([room_of(&fixture, "acme").await, room_of(&fixture, "untiered").await], [3, 4]);
    queue.group("acme").clear_concurrency().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 5);
    queue.tier("pro").clear_concurrency().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 1);
    assert!(queue.forget_declared("tier.pro.concurrency").await.unwrap());
    assert_eq!(room_of(&fixture, "acme").await, 4);
    queue.clear_group_concurrency().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 2);
    declare(&fixture, Queue::new(QUEUE).group_concurrency(Limit::UNLIMITED)).await;
    assert_eq!(room_of(&fixture, "acme").await, ALL);
}

#[tokio::test]
async fn each_source_of_a_groups_rate_wins_over_the_next() {
    let fixture = with_acme_in_pro().await;
    let queue = queue(&fixture);
    queue.group("acme").set_rate(only(3)).await.unwrap();
    queue.tier("pro").set_rate(only(5)).await.unwrap();
    queue.set_group_rate(only(4)).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).group_rate(only(2)).tier(Tier::new("pro").rate(only(1)))).await;

    assert_eq!([room_of(&fixture, "acme").await, room_of(&fixture, "untiered").await], [3, 4]);
    queue.group("acme").clear_rate().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 5);
    queue.tier("pro").clear_rate().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 1);
    assert!(queue.forget_declared("tier.pro.rate").await.unwrap());
    assert_eq!(room_of(&fixture, "acme").await, 4);
    queue.clear_group_rate().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 2);
    declare(&fixture, Queue::new(QUEUE).group_rate(Rate::UNLIMITED)).await;
    assert_eq!(room_of(&fixture, "acme").await, ALL);
}

#[tokio::test]
async fn each_source_of_a_groups_weight_wins_over_the_next() {
    let fixture = with_acme_in_pro().await;
    let queue = queue(&fixture);
    queue.group("acme").set_weight(3).await.unwrap();
    queue.tier("pro").set_weight(5).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).tier(Tier::new("pro").weight(2))).await;

    assert_eq!(weight_of_acme(&fixture).await, 3);
    queue.group("acme").clear_weight().await.unwrap();
    assert_eq!(weight_of_acme(&fixture).await, 5);
    queue.tier("pro").clear_weight().await.unwrap();
    assert_eq!(weight_of_acme(&fixture).await, 2);
    fixture.client.unassign_tier("acme").await.unwrap();
    assert_eq!(weight_of_acme(&fixture).await, 1);
}

#[tokio::test]
async fn a_live_cap_or_rate_of_the_queue_wins_over_the_declared_one_and_survives_deploys() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    queue.set_concurrency(5).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).concurrency(2)).await;
    assert_eq!(room_of(&fixture, "acme").await, 5);
    queue.set_concurrency(Limit::UNLIMITED).await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, ALL);
    queue.clear_concurrency().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 2);

    queue.set_rate(only(6)).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).concurrency(Limit::UNLIMITED).rate(only(3))).await;
    assert_eq!(room_of(&fixture, "acme").await, 6);
    queue.set_rate(Rate::UNLIMITED).await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, ALL);
    queue.clear_rate().await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 3);
}

#[tokio::test]
async fn unlimited_lifts_what_a_group_would_inherit_but_not_the_queues_own() {
    let fixture = with_acme_in_pro().await;
    let pro = Tier::new("pro").concurrency(Limit::UNLIMITED).rate(Rate::UNLIMITED);
    declare(&fixture, Queue::new(QUEUE).group_concurrency(1).group_rate(only(1)).tier(pro)).await;
    let queue = queue(&fixture);
    queue.group("own").set_concurrency(Limit::UNLIMITED).await.unwrap();
    queue.group("own").set_rate(Rate::UNLIMITED).await.unwrap();
    let rooms = async || [room_of(&fixture, "acme").await, room_of(&fixture, "own").await];

    assert_eq!(rooms().await, [ALL, ALL]);
    queue.set_concurrency(7).await.unwrap();
    assert_eq!(rooms().await, [7, 7]);
    queue.set_rate(only(6)).await.unwrap();
    assert_eq!(rooms().await, [6, 6]);
}

#[tokio::test]
async fn each_setting_is_inherited_by_itself() {
    let fixture = with_acme_in_pro().await;
    let queue = queue(&fixture);
    queue.set_group_rate(only(6)).await.unwrap();
    queue.tier("pro").set_concurrency(4).await.unwrap();
    queue.group("acme").set_weight(2).await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 4);
    queue.group("acme").set_concurrency(9).await.unwrap();
    assert_eq!(room_of(&fixture, "acme").await, 6);
    assert_eq!(weight_of_acme(&fixture).await, 2);
}

#[tokio::test]
async fn a_pause_wins_over_every_limit_and_survives_deploys() {
    let fixture = with_acme_in_pro().await;
    let (queue, acme) = (queue(&fixture), queue(&fixture).group("acme"));
    acme.pause().await.unwrap();
    queue.pause().await.unwrap();
    acme.set_concurrency(5).await.unwrap();
    declare(&fixture, Queue::new(QUEUE).concurrency(9)).await;
    let rooms = async || [room_of(&fixture, "acme").await, room_of(&fixture, "birch").await];

    assert_eq!(rooms().await, [0, 0]);
    queue.resume().await.unwrap();
    assert_eq!(rooms().await, [0, 9]);
    acme.snooze(HOUR).await.unwrap();
    acme.resume().await.unwrap();
    assert_eq!(rooms().await, [5, 9]);
}
