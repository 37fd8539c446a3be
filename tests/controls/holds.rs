//! Holding a group in every queue.

use evenkeel::{JobState, observe::Reason};
use evenkeel_tests::scene::{
    add, all_succeed, assert_empty, awake, hold_queue, ids, let_a_claim_pass, queue, take, unpolled,
};
use evenkeel_tests::{Act, Elsewhere, Fixture, Work, assert_says};

use crate::controls::common::assert_untouched;

#[tokio::test]
async fn a_hold_stops_its_group_in_every_queue_and_in_later_ones_until_it_is_released() {
    let fixture = Fixture::new().await;
    let (acme, _worker) = (fixture.client.group("acme"), unpolled(&fixture).builder().start().await.unwrap());
    assert_eq!((acme.hold("unpaid").await.unwrap(), acme.hold("unpaid").await.unwrap()), (true, false));
    let here = add(&fixture, "acme", 3).await;
    let there = fixture.client.enqueue(&Elsewhere(Some("acme".into()), Act::Nothing)).await.unwrap();
    let later_queue = fixture.client.queue(fixture.job(there).await.queue());

    all_succeed(&fixture, &add(&fixture, "birch", 2).await).await;
    let_a_claim_pass(&fixture).await;
    assert_empty(later_queue.fetch(1).await.unwrap());
    assert_untouched(&fixture, &here).await;
    assert_eq!((queue(&fixture).demand().await.unwrap().get(), later_queue.demand().await.unwrap().get()), (0, 0));

    assert_eq!((acme.release("unpaid").await.unwrap(), acme.release("unpaid").await.unwrap()), (true, false));
    all_succeed(&fixture, &here).await;
    assert_eq!(ids(&take(&later_queue, 1).await), [there]);
}

#[tokio::test]
async fn only_its_own_release_ends_a_hold_and_explain_names_each() {
    let fixture = Fixture::new().await;
    let (acme, id) = (fixture.client.group("acme"), add(&fixture, "acme", 1).await[0]);
    acme.hold("unpaid").await.unwrap();
    acme.hold("abuse").await.unwrap();
    let why = fixture.client.job(id).explain().await.unwrap().unwrap();
    assert!(matches!(why.reasons(), [Reason::GroupHeld { name, .. }, Reason::GroupHeld { .. }, ..] if name == "abuse"));
    assert_says(why, "Its group has been held as \"unpaid\" in every queue since 20");

    acme.release("unpaid").await.unwrap();
    queue(&fixture).group("acme").resume().await.unwrap();
    assert!(take(&queue(&fixture), 1).await.is_empty());
    let (group, holds) = (queue(&fixture).group("acme").get().await.unwrap(), acme.holds().await.unwrap());
    assert_eq!((group.holds(), holds.len(), holds[0].name()), (&holds[..], 1, "abuse"));
}

#[tokio::test]
async fn a_hold_in_a_transaction_blocks_no_claim_and_binds_from_its_commit() {
    let fixture = Fixture::new().await;
    let (acme, jobs) = (fixture.client.group("acme"), add(&fixture, "acme", 3).await);
    let mut connection = fixture.connection().await;
    let billing = connection.transaction().await.unwrap();
    assert!(acme.hold("unpaid").on(&billing).await.unwrap());
    assert_eq!(ids(&take(&queue(&fixture), 1).await), jobs[..1]);
    billing.commit().await.unwrap();
    assert!(take(&queue(&fixture), 1).await.is_empty());

    // A claim that meets the group before the release commits leaves it asleep.
    let payment = connection.transaction().await.unwrap();
    assert!(acme.release("unpaid").on(&payment).await.unwrap());
    assert!(take(&queue(&fixture), 1).await.is_empty());
    assert_eq!(awake(&fixture).await, 0);
    payment.commit().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 2).await), jobs[1..]);
}

#[tokio::test]
async fn a_held_group_is_looked_at_again_in_case_its_queue_was_too_new_to_hear_of_the_release() {
    let fixture = Fixture::new().await;
    let (acme, jobs) = (fixture.client.group("acme"), add(&fixture, "acme", 1).await);
    acme.hold("unpaid").await.unwrap();
    let mut connection = fixture.connection().await;
    let payment = connection.transaction().await.unwrap();
    acme.release("unpaid").on(&payment).await.unwrap();
    assert!(take(&queue(&fixture), 1).await.is_empty());
    payment.commit().await.unwrap();
    fixture.execute("update evenkeel._account set wake_at = wake_at - interval '1 minute'").await;
    assert_eq!(ids(&take(&queue(&fixture), 1).await), jobs);
}

#[tokio::test]
async fn a_hold_waits_for_a_claim_in_flight_but_not_for_a_fetch_that_stays_open() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 2).await;
    let mut connection = fixture.connection().await;
    let _fetching = hold_queue(&fixture, &mut connection).await;
    let began_at = std::time::Instant::now();
    fixture.client.group("acme").hold("unpaid").await.unwrap();
    assert!(began_at.elapsed().as_millis() >= 250);
}

#[tokio::test]
async fn held_groups_are_listed_in_pages_and_an_erasure_ends_their_holds() {
    let fixture = Fixture::new().await;
    for (key, name) in [("a", "x"), ("a", "y"), ("b", "x"), ("c", "x")] {
        fixture.client.group(key).hold(name).await.unwrap();
    }
    let first = fixture.client.held_groups().limit(2).await.unwrap();
    assert!(first.items().iter().map(|group| (group.key(), group.holds().len())).eq([("a", 2), ("b", 1)]));
    assert_eq!(fixture.client.held_groups().after(first.cursor()).await.unwrap().items()[0].key(), "c");

    assert!(fixture.client.erase_group("a").await.unwrap().is_complete());
    assert_eq!(
        fixture.value::<String>("select string_agg(group_key, '' order by group_key) from evenkeel.holds").await,
        "bc"
    );
    let _worker = unpolled(&fixture).builder().start().await.unwrap();
    fixture.job_becomes(fixture.client.enqueue(&Work::of("a", Act::Nothing)).await.unwrap(), JobState::Succeeded).await;
}

#[tokio::test]
async fn a_hold_needs_a_key_and_a_name() {
    let fixture = Fixture::new().await;
    for (key, name, fault) in [("", "unpaid", "the group key is empty"), ("acme", "", "the hold name is empty")] {
        assert_says(fixture.client.group(key).hold(name).await.unwrap_err(), fault);
        let in_sql = fixture.sql(&format!("select evenkeel.hold('{key}', '{name}')"));
        assert_says(fixture.connection().await.batch_execute(&in_sql).await.unwrap_err().as_db_error().unwrap(), fault);
    }
}
