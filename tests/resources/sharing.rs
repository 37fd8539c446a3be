//! Who gets a key that several want.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use evenkeel::{JobId, JobState, NewJob, Use};
use evenkeel_tests::{Act, Event, Fixture, Other, Record, eventually};
use evenkeel_tests::{
    HOUR,
    scene::{ids, queue, started, take},
};

use super::common::{add, add_many, using};
use super::scene::{budget, elsewhere, let_time_pass, limit, spawn, take_all};

fn costing(cost: u32) -> [Use; 1] {
    [Use::new("memory").with_cost(cost)]
}

#[tokio::test]
async fn a_costly_job_starts_amid_a_stream_of_cheap_ones() {
    let fixture = Fixture::new().await;
    limit(&fixture, "memory", 10).await;
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
    let cheap = (0..2000).map(|n| using(costing(1), Act::Sleep(30 + n % 41)).group(n % 3));
    let cheap = fixture.client.enqueue_many(cheap).await.unwrap();
    fixture.journal.wait_for(30, Event::Started).await;
    let costly = add(&fixture, elsewhere(costing(8), Act::Sleep(50))).await;
    let joined = format!(
        "select exists (select from evenkeel._waiter where cost = 8) or {costly} not in (select id from evenkeel._ready)"
    );
    eventually("the costly job is seen", async || fixture.value(&joined).await).await;
    let before = fixture.journal.all(Event::Started).len();
    fixture.job_becomes(costly, JobState::Succeeded).await;

    let records = fixture.journal.records();
    let overtook = fixture.journal.all(Event::Started).iter().position(|record| record.id == costly).unwrap();
    assert!(overtook < before + 40, "{} cheap jobs started while it waited", overtook - before);
    let mut in_use = 0;
    for record in records.iter().filter(|record| record.id >= cheap[0]) {
        let cost = if record.id == costly { 8 } else { 1 };
        in_use += if record.event == Event::Started { cost } else { -cost };
        assert!(in_use <= 10);
    }
}

#[tokio::test]
async fn a_rate_is_saved_up_for_a_costly_job() {
    let fixture = Fixture::new().await;
    budget(&fixture, "memory", 10).await;
    add(&fixture, using(costing(10), Act::Nothing)).await;
    take_all(&fixture).await;
    let costly = add(&fixture, using(costing(8), Act::Nothing).group("acme")).await;
    assert_eq!(take_all(&fixture).await.len(), 0);
    add_many(&fixture, using(costing(1), Act::Nothing).group("globex"), 20).await;
    for hours in 1..=8 {
        let_time_pass(&fixture, Duration::from_secs(3600)).await;
        assert_eq!(ids(&take_all(&fixture).await), [costly][..usize::from(hours == 8)], "after {hours} hours");
    }
}

#[tokio::test]
async fn a_costly_job_that_is_paused_or_cancelled_reserves_nothing() {
    for is_paused in [true, false] {
        let fixture = Fixture::new().await;
        limit(&fixture, "memory", 10).await;
        add(&fixture, using(costing(5), Act::Nothing)).await;
        take_all(&fixture).await;
        let costly = add(&fixture, using(costing(8), Act::Nothing).group("acme")).await;
        take_all(&fixture).await;
        add_many(&fixture, using(costing(1), Act::Nothing), 9).await;
        assert_eq!(take_all(&fixture).await.len(), 0);

        if is_paused {
            queue(&fixture).group("acme").pause().await.unwrap();
        } else {
            let _ = fixture.client.job(costly).cancel().await.unwrap();
        }
        let_time_pass(&fixture, Duration::from_secs(1)).await;
        assert_eq!(take_all(&fixture).await.len(), 5, "paused: {is_paused}");
    }
}

#[tokio::test]
async fn a_costly_job_that_another_key_holds_back_reserves_nothing() {
    let fixture = Fixture::new().await;
    limit(&fixture, "memory", 10).await;
    limit(&fixture, "provider", 0).await;
    add(&fixture, using(costing(5), Act::Nothing)).await;
    take_all(&fixture).await;
    add(&fixture, using(costing(8), Act::Nothing).uses(Use::new("provider"))).await;
    take_all(&fixture).await;
    add_many(&fixture, using(costing(1), Act::Nothing), 9).await;
    assert_eq!(take_all(&fixture).await.len(), 5);
}

#[tokio::test]
async fn a_job_that_needs_two_busy_keys_is_not_starved() {
    let fixture = Fixture::new().await;
    limit(&fixture, "left", 1).await;
    limit(&fixture, "right", 1).await;
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
    add_many(&fixture, using([Use::new("left")], Act::Sleep(37)), 2000).await;
    add_many(&fixture, using([Use::new("right")], Act::Sleep(53)), 2000).await;
    fixture.journal.wait_for(5, Event::Started).await;
    started(&fixture, add(&fixture, elsewhere([Use::new("left"), Use::new("right")], Act::Nothing)).await).await;
    assert!(fixture.journal.all(Event::Started).len() < 200);
}

#[tokio::test]
async fn jobs_that_need_two_keys_start_behind_jobs_that_take_hours() {
    let fixture = Fixture::new().await;
    for side in ["left", "right"] {
        limit(&fixture, side, 1).await;
        add_many(&fixture, using([Use::new(side)], Act::Nothing), 100).await;
    }
    let mut running = VecDeque::from(take_all(&fixture).await);
    let both = |group| using([Use::new("left"), Use::new("right")], Act::Nothing).group(group);
    let mut waiting = fixture.client.enqueue_many([both("acme"), both("globex")]).await.unwrap();

    for _ in 0..60 {
        if let Some(oldest) = running.pop_front() {
            waiting.retain(|&id| id != oldest.id());
            oldest.complete().await.unwrap();
        }
        running.extend(take_all(&fixture).await);
        let_time_pass(&fixture, HOUR).await;
        running.extend(take_all(&fixture).await);
    }
    assert_eq!(waiting, []);
}

#[tokio::test]
async fn a_costly_job_lets_cheaper_ones_go_on_once_it_can_never_fit_and_starts_when_it_can() {
    let fixture = Fixture::new().await;
    limit(&fixture, "memory", 10).await;
    add(&fixture, using(costing(3), Act::Nothing)).await;
    take_all(&fixture).await;
    let costly = add(&fixture, using(costing(8), Act::Nothing)).await;
    let cheap = add_many(&fixture, using(costing(1), Act::Nothing), 2).await;
    assert_eq!(take_all(&fixture).await.len(), 0);

    limit(&fixture, "memory", 6).await;
    assert_eq!(ids(&take_all(&fixture).await), cheap);
    let why = fixture.client.job(costly).explain().await.unwrap().unwrap().to_string();
    assert!(
        why.contains(r#"Its key "*" of the resource "memory" has a limit of 6, which its cost of 8 can never fit."#),
        "{why}"
    );
    limit(&fixture, "memory", 13).await;
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [costly]);
}

/// The seconds for which the handlers of these jobs ran, which is what their flow is charged. On a slow machine a job holds its key for far longer.
fn time_of(records: &[Record], ids: &[JobId]) -> f64 {
    let of =
        |event| records.iter().filter(move |record| record.event == event && ids.binary_search(&record.id).is_ok());
    let starts: HashMap<_, _> = of(Event::Started).map(|start| (start.id, start.at)).collect();
    of(Event::Ended).filter_map(|end| Some(end.at.saturating_sub(*starts.get(&end.id)?).as_secs_f64())).sum()
}

#[tokio::test]
async fn kinds_and_queues_share_a_key_by_time() {
    let fixture = Fixture::new().await;
    limit(&fixture, "memory", 2).await;
    let _nodes = spawn(&fixture, &[&["work", "other"], &["elsewhere"]]).await;
    let memory = fixture.client.resource("memory");
    memory.pause().await.unwrap();
    let [used] = costing(1);
    let long = add_many(&fixture, using(costing(1), Act::Sleep(200)), 200).await;
    let short = add_many(&fixture, NewJob::new(&Other(None, Act::Sleep(20))).uses(used), 500).await;
    let remote = add_many(&fixture, elsewhere(costing(1), Act::Sleep(50)), 500).await;
    memory.resume().await.unwrap();
    // A stall puts one ahead for a while. With equal turns in place of equal time, the others would never catch up.
    eventually("the long jobs have had 2 s, and the others about as much", async || {
        let records = fixture.journal.records();
        let times = [&long, &short, &remote].map(|ids| time_of(&records, ids));
        times[0] >= 2.0 && times.iter().all(|time| (0.6..1.5).contains(&(time / times[0])))
    })
    .await;
    assert_eq!(fixture.journal.peak_of(|_| true), 2);
}
