//! The views of queues and tiers.

use evenkeel::{
    JobState::{Cancelled, Dead, Ready, Running, Scheduled, Succeeded},
    Limit, Outcome, Queue, Rate,
    observe::{LimitSource, QueueInfo},
};
use evenkeel_tests::{Act, Fixture, HOUR, Other, QUEUE, Work, scene::queue};

use crate::views::common::{add, add_groups, age, assert_ahead, declare, exact, join_idle_worker, step, take};

async fn info(fixture: &Fixture) -> QueueInfo {
    queue(fixture).get().await.unwrap().unwrap()
}

#[tokio::test]
async fn a_queue_is_listed_whatever_is_all_that_it_has() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let enqueue = "select evenkeel.enqueue('work', '1', 'ready', null),
        evenkeel.enqueue('work', '1', 'scheduled', null, run_at => now() + '1h'),
        evenkeel._cancel_jobs(array[evenkeel.enqueue('work', '1', 'finished', null)])";
    fixture.execute(enqueue).await;
    client.queue("settings").pause().await.unwrap();

    let first = client.queues().limit(2).await.unwrap();
    let second = client.queues().limit(2).after(first.cursor()).await.unwrap();
    let names: Vec<_> = first.items().iter().chain(second.items()).map(QueueInfo::name).collect();
    assert_eq!((names, second.cursor()), (vec!["finished", "ready", "scheduled", "settings"], None));
    assert_eq!(client.queues().prefix("s").await.unwrap().items().len(), 2);
    assert!(second.items()[1].is_paused());

    let ready = client.queue("ready").get().await.unwrap().unwrap();
    assert_eq!((exact(ready.demand()), ready.workers(), ready.unserved_kinds()), (1, 0, &["work".to_owned()][..]));
    assert_eq!((ready.concurrency().get(), ready.concurrency().source()), (Limit::UNLIMITED, LimitSource::Default));
    assert!(client.queue("raedy").get().await.unwrap().is_none());
}

#[tokio::test]
async fn jobs_are_counted_in_every_state_and_lane() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    add(&fixture, "done", 6).await;
    for (job, outcome) in
        take(&fixture, 6).await.iter().zip([Outcome::success(), Outcome::success(), Outcome::give_up("no")])
    {
        job.finish(outcome).await.unwrap();
    }
    for id in add(&fixture, "cancelled", 4).await {
        client.job(id).cancel().await.unwrap();
    }
    client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).await.unwrap();
    client.enqueue(&Other(None, Act::Nothing)).await.unwrap();
    client.enqueue_many(vec![step("acme", "doc"); 3]).await.unwrap();
    age(&fixture, add(&fixture, "parked", 2).await[1], 700).await;
    queue(&fixture).group("parked").pause().await.unwrap();
    join_idle_worker(&fixture).await;

    let info = info(&fixture).await;
    let states = [Scheduled, Ready, Running, Succeeded, Dead, Cancelled];
    assert_eq!(states.map(|state| exact(info.jobs(state))), [1, 6, 3, 2, 1, 4]);
    assert!((700..820).contains(&exact(info.oldest_wait()).as_secs()));
    assert_eq!((exact(info.demand()), info.workers(), info.unserved_kinds()), (2, 1, &["other".to_owned()][..]));
}

#[tokio::test]
async fn a_count_is_exact_up_to_its_cap_and_then_says_that_it_is_not() {
    let fixture = Fixture::new().await;
    add_groups(&fixture, "flood", 1, 10_000).await;
    assert_eq!(exact(info(&fixture).await.jobs(Ready)), 10_000);
    add(&fixture, "acme", 1).await;
    let info = info(&fixture).await;
    assert_eq!((info.jobs(Ready).to_string(), info.oldest_wait().is_exact()), ("10000+".to_owned(), false));
}

#[tokio::test]
async fn the_queues_limits_show_their_sources() {
    let fixture = Fixture::new().await;
    declare(&fixture, Queue::new(QUEUE).concurrency(50).group_concurrency(2)).await;
    queue(&fixture).set_concurrency(10).await.unwrap();
    queue(&fixture).set_rate(Rate::per_hour(1)).await.unwrap();
    add(&fixture, "acme", 2).await;
    take(&fixture, 2).await;

    let info = info(&fixture).await;
    let (cap, each) = (info.concurrency(), info.group_concurrency());
    assert_eq!((cap.get(), cap.source(), cap.declared()), (10.into(), LimitSource::Queue, 50.into()));
    assert_eq!((each.get(), each.source()), (2.into(), LimitSource::DeclaredQueue));
    assert_eq!((info.rate().get(), info.group_rate().get()), (Rate::per_hour(1), Rate::UNLIMITED));
    assert_ahead(info.throttled_until().unwrap(), HOUR);
}

#[tokio::test]
async fn a_rate_in_sql_has_the_documented_keys() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_rate(Rate::per_second(25)).await.unwrap();
    let rate: String = fixture.value("select rate::text from evenkeel.queues").await;
    assert_eq!(rate, r#"{"burst": 2.5, "claims": 25, "period_seconds": 1}"#);
}

#[tokio::test]
async fn a_group_with_ready_jobs_and_a_limit_of_zero_is_at_its_limit() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    add(&fixture, "full", 1).await;
    take(&fixture, 1).await;
    queue.set_group_concurrency(1).await.unwrap();
    for key in ["stopped", "in a stopped tier", "roomy"] {
        add(&fixture, key, 1).await;
    }
    for key in ["stopped", "stopped and idle"] {
        queue.group(key).set_concurrency(0).await.unwrap();
    }
    assert_eq!(exact(info(&fixture).await.groups_at_limit()), 2);
    queue.tier("unpaid").set_concurrency(0).await.unwrap();
    fixture.client.assign_tier("in a stopped tier", "unpaid").await.unwrap();
    assert_eq!(exact(info(&fixture).await.groups_at_limit()), 3);
}

#[tokio::test]
async fn tiers_are_listed_with_their_members_and_queues() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    client.assign_tiers([("acme", "pro"), ("globex", "pro"), ("initech", "misspelt")]).await.unwrap();
    queue(&fixture).tier("pro").set_weight(2).await.unwrap();
    client.queue("mail").tier("pro").set_weight(2).await.unwrap();
    client.queue("mail").tier("empty").set_weight(2).await.unwrap();

    let first = client.tiers().limit(2).await.unwrap();
    let second = client.tiers().after(first.cursor()).await.unwrap();
    let tiers = first.items().iter().chain(second.items());
    let tiers: Vec<_> = tiers.map(|tier| format!("{} {} {:?}", tier.name(), tier.members(), tier.queues())).collect();
    assert_eq!(tiers, [r#"empty 0 ["mail"]"#, "misspelt 1 []", r#"pro 2 ["mail", "main"]"#]);
    assert_eq!(client.tier_of("acme").await.unwrap().as_deref(), Some("pro"));
    assert_eq!(client.tier_of("nobody").await.unwrap(), None);
}

#[tokio::test]
async fn the_outline_of_a_queue_agrees_with_its_whole_description() {
    let fixture = Fixture::new().await;
    let queue = fixture.client.queue("outlined");
    assert!(queue.outline().await.unwrap().is_none());

    let change = queue.change().concurrency(9).group_concurrency(2).max_waiting(50).pause();
    change.rate(Rate::per_second(7)).group_rate(Rate::per_minute(3).with_burst(2)).await.unwrap();
    let (outline, whole) = (queue.outline().await.unwrap().unwrap(), queue.get().await.unwrap().unwrap());
    assert_eq!((outline.is_paused, outline.workers, outline.limits()), (true, 0, whole.limits()));
    let limits: Vec<_> = outline.limits().iter().map(|(term, it)| format!("{} {}", term.name(), it.get())).collect();
    assert_eq!(
        limits,
        ["group_concurrency 2", "group_rate 3/min, burst 2", "max_waiting 50", "concurrency 9", "rate 7/s"]
    );
}
