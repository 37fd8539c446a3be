//! A job starts when all its limits have room, and holds nothing while it waits.

use std::time::Duration;

use evenkeel::{JobState, Rate, Use};
use evenkeel_tests::{Act, Event, Fixture, eventually, monotonic};
use evenkeel_tests::{
    HOUR,
    scene::{all_succeed, ids, jobs, queue, started, take},
};

use super::{
    common::{add, add_many, key, using},
    scene::{budget, elsewhere, let_time_pass, limit, serving, spawn, take_all},
};

#[tokio::test]
async fn two_queues_that_name_two_resources_in_opposite_orders_keep_to_both() {
    let fixture = Fixture::new().await;
    // The order of their ids is the opposite of that of their names.
    limit(&fixture, "provider", 3).await;
    limit(&fixture, "host", 2).await;
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"], &["work", "elsewhere"]]).await;

    let (mut of_host, mut all) = ([Vec::new(), Vec::new()], Vec::new());
    for round in 0..20 {
        let (host, provider) = (Use::new("host").with_key(round % 2), Use::new("provider"));
        let act = if round < 2 { Act::Await("full".into()) } else { Act::Sleep(10) };
        let jobs = [using([host.clone(), provider.clone()], act.clone()), elsewhere([provider, host], act)];
        let added = fixture.client.enqueue_many(jobs.iter().chain(&jobs).cloned().collect::<Vec<_>>()).await.unwrap();
        of_host[round % 2].extend(added.clone());
        all.extend(added);
    }
    eventually("three run at once", async || fixture.journal.peak_of(|record| all.contains(&record.id)) >= 3).await;
    fixture.journal.open("full");
    all_succeed(&fixture, &all).await;

    assert_eq!(fixture.journal.peak_of(|record| all.contains(&record.id)), 3);
    assert!(of_host.iter().all(|ids| fixture.journal.peak_of(|record| ids.contains(&record.id)) <= 2));
    assert_eq!(fixture.journal.all(Event::Started).iter().filter(|record| all.contains(&record.id)).count(), 80);
}

#[tokio::test]
async fn a_job_that_waits_for_a_rate_holds_no_place_and_starts_after_a_restart() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 1).await;
    budget(&fixture, "tokens", 1).await;
    let mut nodes = spawn(&fixture, &[&["work"]]).await;
    let began = monotonic();
    let both = add_many(&fixture, using([Use::new("gpu"), Use::new("tokens")], Act::Nothing), 2).await;
    all_succeed(&fixture, &both[..1]).await;
    all_succeed(&fixture, &add_many(&fixture, using([Use::new("gpu")], Act::Nothing), 3).await).await;
    assert_eq!(fixture.job(both[1]).await.state(), JobState::Ready);

    nodes[0].kill().await;
    let_time_pass(&fixture, HOUR - Duration::from_secs(2)).await;
    let _node = serving(&fixture, &["work"]).spawn();
    all_succeed(&fixture, &both).await;
    assert!(started(&fixture, both[1]).await.at - began > Duration::from_secs(1));
}

#[tokio::test]
async fn two_rates_are_both_charged_or_neither() {
    let fixture = Fixture::new().await;
    budget(&fixture, "user", 2).await;
    budget(&fixture, "project", 5).await;
    let of_user = |user| using([key("user", user), Use::new("project")], Act::Nothing);
    for (user, starts) in [("ada", 2), ("bob", 2), ("cy", 1)] {
        add_many(&fixture, of_user(user), 4).await;
        assert_eq!(take_all(&fixture).await.len(), starts, "{user}");
    }
    // The jobs that the project held back took nothing of their user's rate.
    let left = add_many(&fixture, using([key("user", "cy")], Act::Nothing), 2).await;
    assert_eq!(ids(&take_all(&fixture).await), left[..1]);
}

#[tokio::test]
async fn a_job_whose_keys_nobody_else_wants_starts_in_the_first_claim() {
    let fixture = Fixture::new().await;
    limit(&fixture, "host", 1).await;
    budget(&fixture, "tokens", 10).await;
    let id = add(&fixture, using([key("host", "a"), key("tokens", "a").with_cost(10)], Act::Nothing)).await;
    assert_eq!(ids(&jobs(queue(&fixture).fetch(1).await.unwrap())), [id]);

    let _nodes = spawn(&fixture, &[&["work"]]).await;
    all_succeed(&fixture, &[add(&fixture, using([key("host", "b"), key("tokens", "b")], Act::Nothing)).await]).await;
}

#[tokio::test]
async fn a_full_key_holds_up_no_other_job_of_its_group_and_kind() {
    let fixture = Fixture::new().await;
    limit(&fixture, "host", 1).await;
    let job = |uses: Vec<Use>| using(uses, Act::Nothing).group("acme");
    let slow = add_many(&fixture, job(vec![key("host", "slow")]).priority(9), 2000).await;
    for _ in 0..20 {
        add(&fixture, job(vec![key("host", "slow")])).await;
    }
    let (fast, plain) = (add(&fixture, job(vec![key("host", "fast")])).await, add(&fixture, job(vec![])).await);
    for expected in [vec![slow[0]], vec![fast], vec![plain], vec![]] {
        assert_eq!(ids(&take(&queue(&fixture), 1).await), expected);
    }
}

#[tokio::test]
async fn a_job_that_its_group_holds_back_takes_nothing_of_its_key() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 2).await;
    queue(&fixture).set_group_concurrency(1).await.unwrap();
    let job = |group| using([Use::new("gpu")], Act::Nothing).group(group);
    let of_acme = add_many(&fixture, job("acme"), 3).await;
    assert_eq!(ids(&take_all(&fixture).await), of_acme[..1]);
    let of_globex = add(&fixture, job("globex")).await;
    assert_eq!(ids(&take_all(&fixture).await), [of_globex]);
}

#[tokio::test]
async fn a_rate_spreads_costs_over_time_on_all_workers() {
    let fixture = Fixture::new().await;
    fixture.client.resource("tokens").set_rate(Rate::per_second(1000).with_burst(100)).await.unwrap();
    let _nodes = spawn(&fixture, &[&["work"], &["elsewhere"]]).await;
    let tokens = || [Use::new("tokens").with_cost(50)];
    let began = monotonic();
    let mut all = add_many(&fixture, using(tokens(), Act::Nothing), 12).await;
    all.extend(add_many(&fixture, elsewhere(tokens(), Act::Nothing), 12).await);
    all_succeed(&fixture, &all).await;

    let starts = fixture.journal.all(Event::Started).into_iter().filter(|record| all.contains(&record.id));
    for (earlier, start) in (0..).zip(starts) {
        assert!(50 * (earlier + 1) <= 100 + (start.at - began).as_millis(), "start {earlier}");
    }
}

#[tokio::test]
async fn keys_that_are_used_once_leave_nothing_behind() {
    let fixture = Fixture::new().await;
    limit(&fixture, "host", 1).await;
    budget(&fixture, "host", 2).await;
    // Each key has a second job, so that it also gets a line.
    let jobs = (0..4000).map(|n| using([Use::new("host").with_key(n / 2)], Act::Nothing));
    fixture.client.enqueue_many(jobs).await.unwrap();
    let complete = "select count(evenkeel.complete(id, claim)) from evenkeel.fetch('main', 1000) where status = 'job'";
    eventually("all have run", async || {
        fixture.value::<i64>(complete).await;
        fixture.count(JobState::Succeeded).await == 4000
    })
    .await;

    let_time_pass(&fixture, 3 * HOUR).await;
    let tables = ["_holding", "_waiter", "_flow", "_recheck", "_bucket", "_account", "_mail", "_settlement", "_note"];
    let rows = tables.map(|table| format!("(select count(*) from evenkeel.{table})")).join(" + ");
    eventually("no row is left", async || {
        fixture.purge().await;
        fixture.value::<i64>(&format!("select {rows}")).await == 0
    })
    .await;
}
