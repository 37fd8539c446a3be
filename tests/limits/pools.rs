//! Claimers whose kinds overlap share one account of each group's time. Those with no kind in common do not.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::scene::{add, queue, take, unpolled, with_equal_jobs};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Other, Work};

async fn add_both_kinds(fixture: &Fixture, group: &str, jobs: usize) {
    add(fixture, group, jobs).await;
    fixture.client.enqueue_many(vec![Other(Some(group.into()), Act::Nothing); jobs]).await.unwrap();
}

/// Runs jobs of these kinds one at a time, and returns their groups. A `work` of the group `a` takes 100 ticks.
pub(super) async fn run(fixture: &Fixture, kinds: &str, jobs: usize) -> String {
    let fetch = format!("select ids[1] from evenkeel._claim_for_fetch('main', '{{{kinds}}}', null, 20, 1, 3600)");
    let mut order = String::new();
    for _ in 0..jobs {
        let id: i64 = fixture.value(&fetch).await;
        let finish = format!(
            "select group_key, evenkeel._finish_attempts(array[id], array[claim], '{{succeeded}}', null, null,
                array[case when (kind, group_key) = ('work', 'a') then 100 * evenkeel._tick() else 0 end])
            from evenkeel._running where id = {id}"
        );
        order += &fixture.value::<String>(&finish).await;
    }
    order
}

async fn with_two_backlogs() -> Fixture {
    let fixture = with_equal_jobs().await;
    add_both_kinds(&fixture, "a", 20).await;
    add_both_kinds(&fixture, "b", 20).await;
    fixture
}

#[tokio::test]
async fn long_jobs_cost_a_group_nothing_with_claimers_that_have_no_kind_in_common() {
    let fixture = with_two_backlogs().await;
    assert_eq!(run(&fixture, "work", 8).await.matches('a').count(), 2);
    assert_eq!(run(&fixture, "other", 8).await, "abababab");
}

#[tokio::test]
async fn long_jobs_cost_a_group_its_turns_with_every_claimer_that_shares_the_slots() {
    let fixture = with_two_backlogs().await;
    run(&fixture, "other,work", 1).await;
    assert!(run(&fixture, "work", 8).await.ends_with("bbbb"));
    assert_eq!(run(&fixture, "other,work", 4).await, "bbbb");
    assert_eq!(run(&fixture, "other", 4).await, "bbbb");
}

#[tokio::test]
async fn a_claimer_of_both_kinds_finds_every_group_that_those_of_one_kind_had_put_aside() {
    let fixture = with_equal_jobs().await;
    let queue = queue(&fixture);
    for group in ["a", "b", "heavy", "paused"] {
        add_both_kinds(&fixture, group, 10).await;
    }
    queue.group("heavy").set_weight(3).await.unwrap();
    queue.group("paused").pause().await.unwrap();
    run(&fixture, "work", 12).await;
    run(&fixture, "other", 12).await;

    assert_eq!(take(&queue, 100).await.len(), 60 - 24);
    queue.group("paused").resume().await.unwrap();
    assert_eq!(take(&queue, 100).await.len(), 20);
}

#[tokio::test]
async fn workers_of_any_sets_of_kinds_run_everything_within_one_limit_without_a_poll() {
    let disjoint: &[&[&str]] = &[&["work"], &["other"]];
    let overlapping: &[&[&str]] = &[&["work"], &["other"], &["work", "other"]];
    for sets in [disjoint, overlapping] {
        let fixture = Fixture::new().await;
        queue(&fixture).set_group_concurrency(1).await.unwrap();
        // The long ones put their groups to sleep.
        let both_kinds = |(group, ms): (&str, u64)| {
            [NewJob::from(Work::of(group, Act::Sleep(ms))), Other(Some(group.into()), Act::Sleep(ms)).into()]
        };
        let jobs = [("long", 150), ("medium", 20), ("short", 0)].repeat(4).into_iter().flat_map(both_kinds);
        fixture.client.enqueue_many(jobs).await.unwrap();
        let serve = |kinds: &&[&str]| {
            NodeSpec { kinds: kinds.iter().map(|&kind| kind.into()).collect(), ..unpolled(&fixture) }.spawn()
        };
        let _nodes: Vec<_> = sets.iter().map(serve).collect();

        fixture.count_becomes(24, JobState::Succeeded).await;
        assert_eq!(fixture.journal.all(Event::Started).len(), 24);
        assert_eq!(["long", "medium", "short"].map(|group| fixture.journal.peak(group)), [1; 3]);
    }
}
