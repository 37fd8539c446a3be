//! Groups take turns.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::scene::{
    add, add_held, analyze, finish, groups, held, ids, jobs, queue, running, take, turns, with_equal_jobs,
};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Other, Work, eventually};

async fn with_backlogs(backlogs: &[(&str, usize)]) -> Fixture {
    let fixture = with_equal_jobs().await;
    for &(group, jobs) in backlogs {
        add(&fixture, group, jobs).await;
    }
    fixture
}

#[tokio::test]
async fn single_fetches_go_round_the_groups() {
    let fixture = with_backlogs(&[("b", 100), ("c", 2), ("a", 3)]).await;
    assert_eq!(turns(&fixture, 10).await, "abcabcabbb");
}

#[tokio::test]
async fn one_large_fetch_is_shared_evenly_and_what_a_group_cannot_use_goes_to_the_rest() {
    let fixture = with_backlogs(&[("a", 100), ("b", 1), ("c", 100), ("d", 100)]).await;
    queue(&fixture).group("c").set_concurrency(2).await.unwrap();
    assert_eq!(groups(&take(&queue(&fixture), 13).await), "aaaaabccddddd");
}

#[tokio::test]
async fn the_odd_jobs_of_large_fetches_go_round_the_groups() {
    let fixture = with_backlogs(&[("a", 100), ("b", 100), ("c", 100)]).await;
    for served in ["aaabbcc", "aabbbcc", "aabbccc", "ab", "ac", "bc"] {
        assert_eq!(groups(&take(&queue(&fixture), served.len().try_into().unwrap()).await), served);
    }
}

#[tokio::test]
async fn slots_that_come_free_one_at_a_time_go_round_the_groups() {
    let fixture = with_equal_jobs().await;
    for (group, jobs) in [("a", 30), ("b", 3), ("c", 3), ("d", 3)] {
        add_held(&fixture, group, jobs).await;
    }
    let spec = NodeSpec { slots: 1, ..fixture.node() };
    let _nodes = [spec.spawn(), spec.spawn(), spec.spawn()];

    for done in 0..9 {
        finish(&fixture, fixture.journal.wait_for(done + 3, Event::Started).await[done].id).await;
    }
    let mut started = fixture.journal.wait_for(12, Event::Started).await;
    started.sort_by_key(|record| record.claim);
    assert_eq!(started.into_iter().filter_map(|record| record.group).collect::<String>(), "abcdabcdabcd");
}

#[tokio::test]
async fn many_free_slots_are_shared_evenly() {
    let fixture = with_equal_jobs().await;
    for (group, jobs) in [("a", 200), ("b", 2), ("c", 50), ("d", 50)] {
        add_held(&fixture, group, jobs).await;
    }
    let _node = NodeSpec { slots: 32, headroom: Some(0), ..fixture.node() }.spawn();

    fixture.journal.wait_for(32, Event::Started).await;
    for (group, share) in [("a", 10), ("b", 2), ("c", 10), ("d", 10)] {
        assert_eq!(running(&fixture, group).await, share, "group {group}");
    }
}

#[tokio::test]
async fn jobs_without_a_group_take_one_turn_together() {
    let fixture = with_equal_jobs().await;
    fixture.client.enqueue_many(vec![Work(None, Act::Nothing); 50]).await.unwrap();
    add(&fixture, "a", 50).await;
    add(&fixture, "b", 50).await;

    assert_eq!(turns(&fixture, 6).await, "-ab-ab");
    assert_eq!(groups(&take(&queue(&fixture), 9).await), "---aaabbb");
}

#[tokio::test]
async fn jobs_without_a_group_have_no_limit() {
    let fixture = with_equal_jobs().await;
    fixture.client.enqueue_many((0..10).map(|_| Work(None, held()))).await.unwrap();
    add_held(&fixture, "acme", 10).await;
    let _node = NodeSpec { slots: 16, limit: Some(1), ..fixture.node() }.spawn();

    fixture.journal.wait_for(11, Event::Started).await;
    assert_eq!(fixture.count(JobState::Running).await, 11);
    assert_eq!(running(&fixture, "acme").await, 1);
}

#[tokio::test]
async fn a_group_that_was_full_gets_one_turn_a_round_and_no_arrears() {
    let fixture = with_backlogs(&[("a", 50), ("b", 50), ("c", 50)]).await;
    let b = queue(&fixture).group("b");
    b.set_concurrency(0).await.unwrap();
    assert_eq!(turns(&fixture, 6).await, "acacac");
    b.clear_concurrency().await.unwrap();
    // It wakes at the present, ahead of the round.
    assert_eq!(turns(&fixture, 10).await, "babcabcabc");
}

#[tokio::test]
async fn keys_that_begin_alike_each_get_their_turn() {
    let keys = ["\u{1}", "A", "a", "a\u{1}", "a\u{1}\u{1}", "a ", "aa", "é", "\u{10FFFF}"];
    let fixture = with_backlogs(&keys.map(|key| (key, 3))).await;
    assert_eq!(turns(&fixture, 2 * keys.len()).await, keys.concat().repeat(2));
}

#[tokio::test]
async fn an_old_group_is_served_in_each_round_while_ever_higher_keys_flood_in() {
    const ARRIVALS: usize = 2;
    // The old group's key lies below the new ones, or above them.
    for old in ["a", "z"] {
        let fixture = with_backlogs(&[(old, 100)]).await;
        let (mut waiting, mut turns_left) = (0, ARRIVALS);
        for step in 0..150 {
            let arrivals = (0..ARRIVALS).map(|n| Work::of(format!("new {step:03} {n}"), Act::Nothing));
            waiting += fixture.client.enqueue_many(arrivals).await.unwrap().len();
            if turns(&fixture, 1).await == old {
                // The next round is of the groups that are there when it begins.
                turns_left = waiting + ARRIVALS;
            } else {
                assert!(turns_left > 0, "group {old} was left out of a round, at step {step}");
                (waiting, turns_left) = (waiting - 1, turns_left - 1);
            }
        }
    }
}

#[tokio::test]
async fn fetches_of_different_kinds_each_go_round_all_their_groups() {
    let fixture = with_backlogs(&[("a", 9), ("c", 9), ("e", 9), ("f", 9)]).await;
    let others = ["b", "c", "d"].repeat(9).into_iter().map(|group| Other(Some(group.into()), Act::Nothing));
    fixture.client.enqueue_many(others).await.unwrap();

    let (mut work, mut other) = (String::new(), String::new());
    for _ in 0..8 {
        work += &groups(&jobs(queue(&fixture).fetch(1).kind::<Work>().await.unwrap()));
        other += &groups(&jobs(queue(&fixture).fetch(1).kind::<Other>().await.unwrap()));
    }
    assert_eq!((work.as_str(), other.as_str()), ("acefacef", "bcdbcdbc"));
}

#[tokio::test]
async fn workers_of_different_kinds_each_go_round_all_their_groups() {
    let fixture = with_equal_jobs().await;
    let both_kinds = |group: &str| [NewJob::from(Work::of(group, held())), Other(Some(group.into()), held()).into()];
    fixture.client.enqueue_many(["a", "b", "c", "d"].repeat(5).into_iter().flat_map(both_kinds)).await.unwrap();
    let kinds = ["work", "other"];
    let _nodes = kinds.map(|kind| NodeSpec { kinds: vec![kind.into()], slots: 1, ..fixture.node() }.spawn());
    let started = |kind: &str| {
        let all = fixture.journal.all(Event::Started).into_iter();
        all.filter(|record| record.kind == kind).collect::<Vec<_>>()
    };

    // In lockstep, a shared place in the round would give each worker every second group.
    for done in 0..8 {
        for kind in kinds {
            eventually("the worker's next job", async || started(kind).len() > done).await;
            finish(&fixture, started(kind)[done].id).await;
        }
    }
    for kind in kinds {
        let order: String = started(kind).into_iter().take(8).filter_map(|record| record.group).collect();
        assert_eq!(order, "abcdabcd", "kind {kind}");
    }
}

#[tokio::test]
async fn a_claim_for_one_job_takes_one_when_statistics_say_that_there_is_only_one() {
    let fixture = with_backlogs(&[("a", 1)]).await;
    analyze(&fixture).await;
    let later = add(&fixture, "a", 50).await;
    add(&fixture, "b", 50).await;

    assert_eq!(turns(&fixture, 2).await, "ab");
    assert_eq!(ids(&take(&queue(&fixture), 1).await), later[..1]);
    assert_eq!(fixture.count(JobState::Running).await, 3);
}
