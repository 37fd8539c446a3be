//! Shares between the queues of one worker.

use evenkeel::{Kind, Worker};
use evenkeel_tests::{
    Act, Elsewhere, Event, Fixture, NodeSpec, OfKind, Work,
    scene::{add_held, held},
};

use super::measure::{ABOUT_HALF, assert_within, flood, of, share, until_ended};

fn on_two_queues(fixture: &Fixture, slots: usize) -> NodeSpec {
    NodeSpec { kinds: vec!["work".into(), "elsewhere".into()], slots, ..fixture.node() }
}

async fn flood_elsewhere(fixture: &Fixture, millis: u64) {
    fixture.client.enqueue_many(vec![Elsewhere(Some("short".into()), Act::Sleep(millis)); 1500]).await.unwrap();
}

#[tokio::test]
async fn short_jobs_never_wait_for_another_queues_long_ones() {
    for slots in [2, 4, 16] {
        let fixture = Fixture::new().await;
        add_held(&fixture, "long", 20).await;
        flood_elsewhere(&fixture, 5).await;
        let _node = on_two_queues(&fixture, slots).spawn();

        until_ended(&fixture, 100, of("short")).await;
        assert!(fixture.journal.peak("long") <= slots / 2, "of {slots} slots");
    }
}

#[tokio::test]
async fn a_queue_that_other_workers_serve_too_keeps_its_slots() {
    let fixture = Fixture::new().await;
    let stranger = OfKind(Kind::new("stranger").with_queue("elsewhere"));
    let _stranger = Worker::builder(fixture.client.clone()).handler(stranger).start().await.unwrap();
    add_held(&fixture, "long", 20).await;
    flood_elsewhere(&fixture, 5).await;
    let _node = on_two_queues(&fixture, 4).spawn();

    until_ended(&fixture, 100, of("short")).await;
    assert_eq!(fixture.journal.peak("long"), 2);
}

#[tokio::test]
async fn jobs_without_a_group_do_not_take_another_queues_slots_as_headroom() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many((0..20).map(|_| Work(None, held()))).await.unwrap();
    flood_elsewhere(&fixture, 5).await;
    let _node = on_two_queues(&fixture, 16).spawn();

    until_ended(&fixture, 200, of("short")).await;
    let peak = fixture.journal.peak_of(|record| record.group.is_none());
    assert!(peak <= 9, "{peak} of 16 slots");
}

#[tokio::test]
async fn queues_get_equal_time_of_one_slot() {
    let fixture = Fixture::new().await;
    flood(&fixture, "long", 400).await;
    flood_elsewhere(&fixture, 40).await;
    let _node = on_two_queues(&fixture, 1).spawn();

    until_ended(&fixture, 1, of("long")).await;
    let span = until_ended(&fixture, 4, of("long")).await;
    assert_within(share(&fixture, &span, of("short")), ABOUT_HALF);
}

#[tokio::test]
async fn a_queue_that_ran_alone_has_nothing_to_repay() {
    let fixture = Fixture::new().await;
    flood(&fixture, "early", 40).await;
    let _node = on_two_queues(&fixture, 1).spawn();
    fixture.journal.wait_for(30, Event::Ended).await;

    flood_elsewhere(&fixture, 40).await;
    until_ended(&fixture, 1, of("short")).await;
    let span = until_ended(&fixture, 20, |_| true).await;
    assert_within(share(&fixture, &span, of("early")), ABOUT_HALF);
}
