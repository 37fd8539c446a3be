//! While slots are scarce, groups get starts in proportion to their weights.

use std::collections::VecDeque;

use evenkeel::JobState;
use evenkeel_tests::scene::{add, groups, queue, take, turns, unpolled, with_equal_jobs};
use evenkeel_tests::{Event, Fixture, NodeSpec};

use crate::controls::common::{only, spawn};

async fn add_weighted(fixture: &Fixture, weights: &[(&str, u32)], jobs: usize) {
    for &(group, weight) in weights {
        queue(fixture).group(group).set_weight(weight).await.unwrap();
        add(fixture, group, jobs).await;
    }
}

/// The starts are so many rounds, each with these groups in some order.
#[track_caller]
fn assert_rounds(order: &str, round: &str) {
    for starts in order.as_bytes().chunks(round.len()) {
        let mut starts = starts.to_vec();
        starts.sort_unstable();
        assert_eq!(starts, round.as_bytes(), "{order}");
    }
}

/// The groups of the jobs that start as these slots come free one at a time, oldest first.
async fn starts_on(fixture: &Fixture, slots: usize, starts: usize) -> String {
    let (mut running, mut order) = (VecDeque::new(), String::new());
    for _ in 0..starts {
        let jobs = take(&queue(fixture), 1).await;
        assert_eq!(jobs.len(), 1, "a slot stays free after {order}");
        order += &groups(&jobs);
        running.extend(jobs);
        if running.len() == slots {
            running.pop_front().unwrap().complete().await.unwrap();
        }
    }
    order
}

#[tokio::test]
async fn three_processes_of_one_slot_start_groups_in_proportion() {
    let fixture = with_equal_jobs().await;
    let _nodes = spawn(&fixture, 3, NodeSpec { slots: 1, ..unpolled(&fixture) }).await;
    queue(&fixture).pause().await.unwrap();
    add_weighted(&fixture, &[("a", 2), ("b", 5), ("c", 1)], 50).await;
    queue(&fixture).resume().await.unwrap();
    fixture.count_becomes(151, JobState::Succeeded).await;

    let mut starts = fixture.journal.all(Event::Started);
    starts.sort_by_key(|record| record.claim);
    let order: String = starts.into_iter().filter_map(|record| record.group).collect();
    assert_rounds(&order[..80], "aabbbbbc");
}

#[tokio::test]
async fn claims_of_any_size_keep_the_proportion() {
    for sizes in [[2, 2, 2], [3, 7, 1], [8, 8, 8], [13, 1, 29]] {
        let fixture = with_equal_jobs().await;
        add_weighted(&fixture, &[("a", 2), ("b", 5), ("c", 1)], 200).await;
        let mut order = String::new();
        for &size in sizes.iter().cycle().take(18) {
            order += &groups(&take(&queue(&fixture), size).await);
        }
        let rounds = order.len() / 8;
        for (group, weight) in [('a', 2), ('b', 5), ('c', 1)] {
            let starts = order.matches(group).count();
            assert!((rounds * weight..=(rounds + 1) * weight).contains(&starts), "{group} with {sizes:?}: {order}");
        }
    }
}

#[tokio::test]
async fn a_group_with_a_limit_of_one_gets_its_proportion_wherever_its_key_sorts() {
    for heavy in ["a", "e", "z"] {
        let fixture = with_equal_jobs().await;
        queue(&fixture).set_group_concurrency(1).await.unwrap();
        add_weighted(&fixture, &[(heavy, 3), ("b", 1), ("c", 1), ("d", 1), ("f", 1), ("g", 1)], 40).await;
        let order = starts_on(&fixture, 2, 64).await;
        assert!((22..=24).contains(&order.matches(heavy).count()), "{order}");
    }
}

#[tokio::test]
async fn a_limit_wins_over_a_weight_and_leaves_no_slot_idle() {
    let fixture = with_equal_jobs().await;
    add_weighted(&fixture, &[("a", 1000), ("b", 1), ("c", 1)], 40).await;
    queue(&fixture).group("a").set_concurrency(1).await.unwrap();
    let order = starts_on(&fixture, 4, 40).await;
    assert!(order.as_bytes().windows(4).all(|at_once| at_once.iter().filter(|&&group| group == b'a').count() <= 1));
    assert!(order.matches('b').count().abs_diff(order.matches('c').count()) <= 1, "{order}");
}

#[tokio::test]
async fn a_group_that_was_held_back_saves_up_no_starts() {
    let fixture = with_equal_jobs().await;
    add_weighted(&fixture, &[("a", 3), ("b", 1)], 40).await;
    queue(&fixture).group("a").set_rate(only(1)).await.unwrap();
    assert_eq!(turns(&fixture, 9).await, "abbbbbbbb");
    queue(&fixture).group("a").clear_rate().await.unwrap();
    assert_rounds(&turns(&fixture, 8).await, "aaab");
}

#[tokio::test]
async fn a_weight_gives_no_more_than_its_starts_to_a_group_that_keeps_refilling() {
    let fixture = with_equal_jobs().await;
    add_weighted(&fixture, &[("a", 4), ("b", 1)], 3).await;
    let mut order = String::new();
    for _ in 0..15 {
        order += &turns(&fixture, 1).await;
        add(&fixture, "a", 2).await;
    }
    assert_eq!(order, "aaaab".repeat(3));
}

#[tokio::test]
async fn weights_hold_nothing_back_while_there_are_slots_to_spare() {
    let fixture = with_equal_jobs().await;
    add_weighted(&fixture, &[("a", 1000)], 2).await;
    add_weighted(&fixture, &[("b", 1)], 50).await;
    assert_eq!(take(&queue(&fixture), 60).await.len(), 52);
}

#[tokio::test]
async fn weights_share_out_the_room_under_a_cap() {
    let fixture = with_equal_jobs().await;
    queue(&fixture).set_concurrency(1).await.unwrap();
    add_weighted(&fixture, &[("a", 1), ("b", 3)], 20).await;
    let mut order = String::new();
    for _ in 0..12 {
        let jobs = take(&queue(&fixture), 10).await;
        order += &groups(&jobs);
        jobs[0].complete().await.unwrap();
    }
    assert_rounds(&order, "abbb");
}
