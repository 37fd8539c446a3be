//! Keys in `enqueue_many`: within a call, across its batches, and against other calls.

use std::collections::HashMap;

use evenkeel::{Enqueued, JobId, NewJob, Unique};
use evenkeel_core::engine::Tally;
use evenkeel_tests::{Fixture, HOUR};

use crate::unique::common::{Note, add, add_on, backend, blocks, keyed, note, only, rows, start, text};

/// Jobs with these keys. Each key comes twice, and its jobs fill half a batch.
fn large(keys: &str) -> Vec<NewJob> {
    let payload = format!("{:?}", "x".repeat(1024 * 1024 - 2));
    let job = NewJob::from_json("note", "default", &payload);
    keys.chars()
        .flat_map(|key| [job.clone().unique_key(key.to_string()), job.clone().unique_key(key.to_string())])
        .collect()
}

#[tokio::test]
async fn a_call_does_what_its_jobs_would_do_one_by_one() {
    let fixture = Fixture::new().await;
    let mut random = fastrand::Rng::with_seed(1);
    // Each key's holder and payload.
    let mut held: HashMap<(String, String), (JobId, usize)> = HashMap::new();
    let mut number = 0;
    for round in 0..20 {
        let mut draw = || {
            number += 1;
            (format!("g{}", random.u8(..2)), format!("{}", round + random.u8(..4)), random.bool(), number)
        };
        let drawn: Vec<_> = (0..12).map(|_| draw()).collect();
        let jobs = drawn.iter().map(|(group, key, debounces, number)| {
            let unique = if *debounces { Unique::debounce(HOUR, HOUR) } else { Unique::until_started() };
            note(key, unique, *number).group(group)
        });
        let answers = fixture.client.enqueue_many(jobs).detailed().await.unwrap();
        assert_eq!(answers.len(), drawn.len());
        for ((group, key, debounces, number), answer) in drawn.into_iter().zip(answers) {
            assert_eq!(answer.is_duplicate(), held.contains_key(&(group.clone(), key.clone())));
            let holder = held.entry((group, key)).or_insert((answer.id(), number));
            assert_eq!(answer.id(), holder.0);
            if debounces {
                holder.1 = number;
            }
        }
    }
    assert_eq!(rows(&fixture, "jobs").await, held.len() as i64);
    for (id, number) in held.into_values() {
        assert_eq!(text(&fixture, id).await, number);
    }
}

#[tokio::test]
async fn duplicates_are_found_across_batches_and_ids_follow_the_input() {
    const LAST: usize = 10_050;
    let fixture = Fixture::new().await;
    let earlier = add(&fixture, keyed("earlier")).await.id();
    let jobs = (0..=LAST).map(|number| match number {
        1 | 10_001 => note("z", Unique::debounce(HOUR, HOUR), number),
        3 | LAST => note("a", Unique::until_started(), number),
        5 => keyed("earlier"),
        _ => NewJob::new(&Note(number)),
    });
    let answers = fixture.client.enqueue_many(jobs).detailed().await.unwrap();
    let ids: Vec<_> = answers.iter().map(Enqueued::id).collect();
    assert_eq!([ids[5], ids[10_001], ids[LAST]], [earlier, ids[1], ids[3]]);
    let added: Vec<_> = answers.iter().filter(|answer| !answer.is_duplicate()).map(Enqueued::id).collect();
    assert!(added.is_sorted());
    assert_eq!((added.len(), rows(&fixture, "jobs").await), (LAST - 2, LAST as i64 - 1));
    for (place, number) in [(1, 10_001), (2, 2), (3, 3), (10_002, 10_002)] {
        assert_eq!(text(&fixture, ids[place]).await, number);
    }
}

#[tokio::test]
async fn jobs_without_keys_are_sent_before_the_input_ends() {
    let fixture = Fixture::new().await;
    fixture.execute("alter table evenkeel._ready add constraint full_up check (group_key <> 'full')").await;
    let endless = std::iter::repeat_with(|| NewJob::new(&Note(0)).group("full"));
    let error = fixture.client.enqueue_many([keyed("key")].into_iter().chain(endless)).await.unwrap_err();
    assert!(error.to_string().contains("full_up"), "{error}");
}

/// Both calls are stopped at a key in the middle, by when each would hold one that the other needs.
async fn assert_no_deadlock(fixture: &Fixture, forward: Vec<NewJob>) {
    let backward: Vec<_> = forward.iter().rev().cloned().collect();
    let mut connection = fixture.connection().await;
    let middle = connection.transaction().await.unwrap();
    add_on(fixture, &middle, keyed("c")).await;
    let (forward, backward, ()) = tokio::join!(
        fixture.client.enqueue_many(forward).into_future(),
        fixture.client.enqueue_many(backward).into_future(),
        async {
            blocks(fixture, backend(&middle).await, 2).await;
            middle.rollback().await.unwrap();
        }
    );
    assert!(forward.unwrap().into_iter().eq(backward.unwrap().into_iter().rev()));
    assert_eq!(rows(fixture, "jobs").await, 5);
}

#[tokio::test]
async fn calls_in_opposite_orders_do_not_deadlock() {
    assert_no_deadlock(&Fixture::new().await, ["a", "b", "c", "d", "e"].map(keyed).into()).await;
}

#[tokio::test]
async fn calls_of_several_batches_in_opposite_orders_do_not_deadlock() {
    assert_no_deadlock(&Fixture::new().await, large("abcde")).await;
}

#[tokio::test]
async fn a_call_that_is_refused_leaves_no_key_taken() {
    let fixture = Fixture::new().await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let jobs = large("ab").into_iter().chain([keyed("")]);
    let refused = fixture.client.enqueue_many(jobs).on(&transaction).await.unwrap_err().to_string();
    assert!(refused.contains("at index 4,") && refused.contains("the unique key is empty"), "{refused}");
    let id = add(&fixture, keyed("a")).await.id();
    transaction.commit().await.unwrap();
    assert_eq!((start(&fixture).await.id(), rows(&fixture, "jobs").await), (id, 1));
}

#[tokio::test]
async fn only_the_jobs_that_were_added_are_counted() {
    let fixture = Fixture::new().await;
    let jobs = ["a", "b", "a"].map(|key| NewJob::from_json("counted_once", "default", "0").unique_key(key));
    fixture.client.enqueue_many(jobs).await.unwrap();
    let counted = Tally::enqueued().iter().find(|(_, kind, _)| kind == "counted_once");
    assert_eq!(counted.map(|(.., jobs)| jobs), Some(2));
}

#[tokio::test]
async fn a_sequence_keeps_its_order_and_has_no_place_for_duplicates() {
    let fixture = Fixture::new().await;
    let jobs = large("ba").into_iter().chain([NewJob::new(&Note(0))]).map(|job| job.sequence("order"));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    for place in [0, 2, 4] {
        let running = only(fixture.client.queue("default").fetch(3).await.unwrap());
        assert_eq!(running.id(), ids[place]);
        running.complete().await.unwrap();
    }
}
