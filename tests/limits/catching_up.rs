//! A claim that finds more news than it can read in one call.

use evenkeel::{Fetched, JobId};
use evenkeel_tests::scene::{add, groups, ids, queue, take, with_equal_jobs};
use evenkeel_tests::{Act, Fixture, Other, Work};

async fn add_singly(fixture: &Fixture, jobs: usize) {
    let enqueue = "select count(evenkeel.enqueue('work', 'null', 'main', 'flood'))";
    fixture.execute(&format!("{enqueue} from generate_series(1, {jobs})")).await;
}

#[tokio::test]
async fn a_backlog_of_single_enqueues_hides_neither_a_later_group_nor_an_urgent_job() {
    let fixture = with_equal_jobs().await;
    add_singly(&fixture, 5500).await;
    let urgent = fixture.client.enqueue(&Other(Some("flood".into()), Act::Nothing)).priority(1).await.unwrap();
    let quiet = add(&fixture, "quiet", 1).await[0];
    assert_eq!(ids(&take(&queue(&fixture), 2).await), [urgent, quiet]);
}

#[tokio::test]
async fn a_claimer_that_has_been_behind_for_a_second_starts_what_it_knows_of() {
    let fixture = with_equal_jobs().await;
    add_singly(&fixture, 10_500).await;
    assert!(matches!(queue(&fixture).fetch(1).await.unwrap(), Fetched::Busy));
    fixture.execute("update evenkeel._round set behind_since = behind_since - interval '1 second'").await;
    let Fetched::Jobs(jobs) = queue(&fixture).fetch(1).await.unwrap() else { panic!("the claim still waits") };
    assert_eq!(groups(&jobs), "flood");
}

#[tokio::test]
async fn the_first_claimer_of_a_kind_finds_all_its_groups_though_others_read_of_them() {
    let fixture = with_equal_jobs().await;
    let queue = queue(&fixture);
    let others = (0..4500).map(|n| Other(Some(format!("group {n}")), Act::Nothing));
    let added = fixture.client.enqueue_many(others).await.unwrap();
    assert!(matches!(queue.fetch(1).kind::<Work>().await.unwrap(), Fetched::Empty));

    let mut taken: Vec<JobId> = Vec::new();
    while let jobs @ [_, ..] = &take(&queue, 1000).await[..] {
        taken.extend(ids(jobs));
    }
    taken.sort();
    assert_eq!(taken, added);
}
