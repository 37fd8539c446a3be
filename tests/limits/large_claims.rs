//! A claim stops at about 4 MiB of payloads, and that costs no group its turn.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::scene::{add, groups, queue, take, unpolled, with_equal_jobs};
use evenkeel_tests::{Act, Fixture, NodeSpec, Work};

/// Jobs of a megabyte, of which five fill a claim.
async fn add_large(fixture: &Fixture, group: &str, jobs: usize) {
    let large = NewJob::new(&Work::of("x".repeat(1_000_000), Act::Await("go".into()))).group(group);
    fixture.client.enqueue_many(vec![large; jobs]).await.unwrap();
}

#[tokio::test]
async fn all_groups_share_the_claims_that_large_payloads_cut_short() {
    for weights in [[1, 1, 1, 1], [2, 1, 2, 1], [1, 2, 1, 2], [2, 2, 2, 2]] {
        let fixture = with_equal_jobs().await;
        for (group, weight) in ["A", "B", "C", "D"].into_iter().zip(weights) {
            queue(&fixture).group(group).set_weight(weight).await.unwrap();
        }
        for (large, small) in [("A", "B"), ("C", "D")] {
            add_large(&fixture, large, 25).await;
            add(&fixture, small, 500).await;
        }

        let mut served = String::new();
        for _ in 0..4 {
            let claimed = groups(&take(&queue(&fixture), 100).await);
            assert!(claimed.matches(['A', 'C']).count() <= 5, "{weights:?}: one claim took {claimed}");
            served += &claimed;
        }
        let heaviest = weights.into_iter().max().unwrap();
        for (group, weight) in "ABCD".chars().zip(weights) {
            assert!(served.matches(group).count() >= (8 * weight / heaviest) as usize, "{weights:?}: {served}");
        }
    }
}

#[tokio::test]
async fn a_worker_comes_back_without_a_poll_for_what_did_not_fit() {
    let fixture = Fixture::new().await;
    add_large(&fixture, "large", 12).await;
    fixture.client.enqueue_many(vec![Work::of("small", Act::Await("go".into())); 3]).await.unwrap();
    let _node = NodeSpec { slots: 32, ..unpolled(&fixture) }.spawn();
    fixture.count_becomes(15, JobState::Running).await;
}
