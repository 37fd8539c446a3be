//! How many jobs could start now if there were slots.

use evenkeel::{NewJob, Rate};
use evenkeel_tests::{
    Act, Fixture, HOUR, Work,
    scene::{demand, queue},
};

use crate::views::common::{add, add_groups, join_idle_worker, make_all_due, step, take};

#[tokio::test]
async fn a_backlog_counts_only_as_far_as_its_group_has_room() {
    let fixture = Fixture::new().await;
    assert_eq!(demand(&fixture).await, "0");
    add_groups(&fixture, "flood", 1, 10_001).await;
    assert_eq!(demand(&fixture).await, "10000+");
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    assert_eq!(demand(&fixture).await, "2");
    take(&fixture, 1).await;
    assert_eq!(demand(&fixture).await, "1");
    let in_sql = "select jobs from evenkeel.demand where queue = 'main' and is_exact";
    assert_eq!(fixture.value::<i64>(in_sql).await, 1);
}

#[tokio::test]
async fn the_queues_cap_rate_and_pause_bound_it_exactly_however_many_groups_wait() {
    let fixture = Fixture::new().await;
    add_groups(&fixture, "tenant", 1100, 1).await;
    assert_eq!(demand(&fixture).await, "1001+");
    queue(&fixture).set_concurrency(7).await.unwrap();
    take(&fixture, 2).await;
    assert_eq!(demand(&fixture).await, "5");
    queue(&fixture).set_rate(Rate::per_hour(1).with_burst(3)).await.unwrap();
    assert_eq!(demand(&fixture).await, "3");
    queue(&fixture).pause().await.unwrap();
    assert_eq!(demand(&fixture).await, "0");
}

#[tokio::test]
async fn due_jobs_and_heads_of_sequences_count_while_no_worker_is_up() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![step("acme", "doc"); 5]).await.unwrap();
    assert_eq!(demand(&fixture).await, "1");
    let first = take(&fixture, 10).await;
    assert_eq!(demand(&fixture).await, "0");
    first[0].complete().await.unwrap();
    assert_eq!(demand(&fixture).await, "1");

    let later = [NewJob::new(&Work::of("globex", Act::Nothing)), NewJob::new(&step("initech", "doc"))];
    fixture.client.enqueue_many(later.iter().cycle().take(6).map(|job| job.clone().delay(HOUR))).await.unwrap();
    assert_eq!(demand(&fixture).await, "1");
    make_all_due(&fixture).await;
    assert_eq!(demand(&fixture).await, "5");
}

#[tokio::test]
async fn the_slots_of_a_crashed_worker_do_not_keep_a_new_one_from_being_wanted() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    queue(&fixture).set_concurrency(2).await.unwrap();
    join_idle_worker(&fixture).await;
    add(&fixture, "acme", 5).await;
    let claim = "select evenkeel._claim_jobs(w.queue_ids[1], '{work}', 0, '{20}', 8, 8, w.id, 1, null, null) from evenkeel._worker w";
    fixture.execute(claim).await;
    assert_eq!(demand(&fixture).await, "0");
    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    assert_eq!(demand(&fixture).await, "2");
}

#[tokio::test]
async fn full_groups_hide_nobody() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    add_groups(&fixture, "full", 1100, 2).await;
    while !take(&fixture, 1000).await.is_empty() {}
    add(&fixture, "last", 3).await;
    assert_eq!(demand(&fixture).await, "1");
}

#[tokio::test]
async fn held_groups_may_hide_others_until_they_are_asleep_and_the_figure_says_so() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(0).await.unwrap();
    queue(&fixture).tier("pro").set_concurrency(2).await.unwrap();
    fixture.client.assign_tier("last", "pro").await.unwrap();
    add_groups(&fixture, "held", 1100, 1).await;
    assert!(take(&fixture, 1).await.is_empty());
    add(&fixture, "last", 3).await;
    assert_eq!(demand(&fixture).await, "2");

    fixture.client.assign_tier("held 000007", "pro").await.unwrap();
    assert_eq!(demand(&fixture).await, "3");
    add_groups(&fixture, "also held", 1100, 1).await;
    assert!(demand(&fixture).await.ends_with('+'));
}

#[tokio::test]
async fn more_due_jobs_than_can_be_read_make_it_a_lower_bound() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    fixture.client.enqueue_many(vec![NewJob::new(&Work::of("acme", Act::Nothing)).delay(HOUR); 10_001]).await.unwrap();
    make_all_due(&fixture).await;
    assert_eq!(demand(&fixture).await, "2+");

    fixture.client.enqueue(&Work::of("birch", Act::Nothing)).delay(HOUR).await.unwrap();
    let groups = queue(&fixture).groups().await.unwrap();
    let scheduled: Vec<_> = groups.items().iter().map(|group| group.scheduled().to_string()).collect();
    assert_eq!(scheduled, ["1000+", "1"], "one group's backlog hides no other");
}
