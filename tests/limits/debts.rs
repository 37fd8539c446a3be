//! What a group owes decides when it is served, and never leaves a slot idle.

use evenkeel_tests::scene::{add, groups, queue, take, turns, with_equal_jobs};

use crate::limits::pools::run;

#[tokio::test]
async fn a_group_in_debt_starts_at_once_when_all_others_are_full() {
    for full_groups in [1, 2, 3, 50] {
        let fixture = with_equal_jobs().await;
        let queue = queue(&fixture);
        queue.set_group_concurrency(1).await.unwrap();
        for n in 0..full_groups {
            add(&fixture, &format!("full {n}"), 2).await;
        }
        assert_eq!(take(&queue, 100).await.len(), full_groups);
        add(&fixture, "a", 5).await;
        assert_eq!(run(&fixture, "work", 5).await, "aaaaa", "beside {full_groups} full groups");
    }
}

#[tokio::test]
async fn an_account_whose_jobs_are_gone_hides_no_other() {
    for (gone, left) in [("a", "b"), ("b", "a")] {
        let fixture = with_equal_jobs().await;
        for group in [gone, left] {
            queue(&fixture).group(group).set_weight(2).await.unwrap();
            add(&fixture, group, 5).await;
        }
        assert_eq!(groups(&take(&queue(&fixture), 4).await), "aabb");
        fixture.client.jobs().group(gone).cancel().await.unwrap();
        assert_eq!(turns(&fixture, 3).await, left.repeat(3));
    }
}
