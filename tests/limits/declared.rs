//! Each declared setting is that of the live worker that names it and started last, and stays when none does.

use std::time::Duration;

use evenkeel::{ErrorKind, Job, Limit, Outcome, Queue, Rate, Tier, Worker, WorkerBuilder};
use evenkeel_testing::faults::{Link, Trap};
use evenkeel_tests::{Fixture, NodeSpec, QUEUE, eventually, within_patience};
use evenkeel_tests::{
    HOUR,
    scene::{add, add_held, hold_queue, jobs, let_a_claim_pass, queue, running, take},
};
use serde::{Deserialize, Serialize};

use evenkeel_tests::{Log, is_own_process};

fn named(fixture: &Fixture, name: &str, limit: u32) -> NodeSpec {
    let poll_interval = Some(Duration::from_millis(50));
    NodeSpec { name: Some(name.to_owned()), limit: Some(limit), poll_interval, ..fixture.node() }
}

/// It serves a kind of which these tests enqueue no job, and polls too seldom for polling to pass one.
fn idle(fixture: &Fixture) -> WorkerBuilder {
    NodeSpec { kinds: vec!["other".into()], poll_interval: Some(HOUR), ..fixture.node() }.builder()
}

async fn declaring(fixture: &Fixture, queue: Queue) -> Worker {
    idle(fixture).queue(queue).start().await.unwrap()
}

fn limited(limit: u32) -> Queue {
    Queue::new(QUEUE).group_concurrency(limit)
}

async fn limit(fixture: &Fixture) -> Option<u32> {
    queue(fixture).get().await.unwrap()?.group_concurrency().get().get()
}

async fn limit_becomes(fixture: &Fixture, wanted: u32) {
    eventually(&format!("a limit of {wanted}"), async || limit(fixture).await == Some(wanted)).await;
}

/// Has the worker lose its lease, and waits until it has declared under a new one.
async fn rejoins(fixture: &Fixture, name: &str) {
    let lose = format!("update evenkeel._worker set dead = true where name = '{name}' and not dead returning id");
    let lost: i64 = fixture.value(&lose).await;
    let is_back = format!(
        "select exists (select from evenkeel._worker w join evenkeel._declarer d on d.worker_id = w.id
            where w.name = '{name}' and w.id <> {lost})"
    );
    eventually("a new declaration", async || fixture.value(&is_back).await).await;
}

#[tokio::test]
async fn a_worker_that_names_only_its_slots_removes_no_limit() {
    let fixture = Fixture::new().await;
    let first = declaring(&fixture, limited(2)).await;
    let _second = declaring(&fixture, Queue::new(QUEUE).slots(8)).await;
    assert_eq!(limit(&fixture).await, Some(2));
    first.shutdown().await.unwrap();
    add(&fixture, "acme", 5).await;
    assert_eq!(take(&queue(&fixture), 5).await.len(), 2);
}

#[tokio::test]
async fn a_canarys_limit_ends_with_its_shutdown() {
    let fixture = Fixture::new().await;
    let _old = declaring(&fixture, limited(2)).await;
    let canary = declaring(&fixture, limited(50)).await;
    assert_eq!(limit(&fixture).await, Some(50));
    canary.shutdown().await.unwrap();
    add(&fixture, "acme", 5).await;
    assert_eq!(take(&queue(&fixture), 5).await.len(), 2);
}

#[tokio::test]
async fn a_crashed_canarys_limit_ends_with_its_lease() {
    let fixture = Fixture::new().await;
    let _old = named(&fixture, "old", 2).builder().start().await.unwrap();
    let mut canary = named(&fixture, "canary", 50).spawn();
    limit_becomes(&fixture, 50).await;
    canary.kill().await;
    assert_eq!(limit(&fixture).await, Some(50));
    fixture.execute("update evenkeel._worker set expires_at = now() where name = 'canary'").await;
    limit_becomes(&fixture, 2).await;
}

#[tokio::test]
async fn a_worker_that_joins_again_keeps_its_place() {
    let fixture = Fixture::new().await;
    let start = |name, limit| named(&fixture, name, limit).builder().lease(Duration::from_secs(4)).start();
    let _old = start("old", 2).await.unwrap();
    let new = start("new", 5).await.unwrap();
    for name in ["old", "new"] {
        rejoins(&fixture, name).await;
        limit_becomes(&fixture, 5).await;
    }
    new.shutdown().await.unwrap();
    limit_becomes(&fixture, 2).await;
}

#[tokio::test]
async fn a_limit_that_falls_while_a_fetch_holds_the_queue_binds_the_very_next_claim() {
    let fixture = Fixture::new().await;
    let _old = declaring(&fixture, limited(2)).await;
    let canary = declaring(&fixture, limited(50)).await;
    add(&fixture, "acme", 9).await;
    let mut connection = fixture.connection().await;
    let transaction = hold_queue(&fixture, &mut connection).await;

    canary.shutdown().await.unwrap();
    assert_eq!(jobs(queue(&fixture).fetch(9).on(&transaction).await.unwrap()).len(), 1);
    transaction.rollback().await.unwrap();
    assert_eq!(take(&queue(&fixture), 9).await.len(), 2);
}

#[tokio::test]
async fn a_worker_neither_claims_nor_purges_until_it_knows_that_its_declaration_is_stored() {
    let fixture = Fixture::new().await;
    add_held(&fixture, "acme", 4).await;
    let link = Link::to(&fixture.url);
    let _lost = [(); 4].map(|()| link.lose_reply_to("._declare("));
    let traps = ["._declare(", "._exchange(", ".purge("].map(|call| link.hold_request(call));
    let _worker = NodeSpec { url: link.url().to_owned(), ..named(&fixture, "new", 1) }.builder().start().await.unwrap();
    within_patience("the fifth try", traps[0].happened()).await;
    assert_eq!(traps.each_ref().map(Trap::has_happened), [true, false, false]);

    drop(traps);
    let_a_claim_pass(&fixture).await;
    assert_eq!(running(&fixture, "acme").await, 1);
    fixture.workers_become(1).await;
}

#[tokio::test]
async fn a_setting_is_forgotten_only_once_no_live_worker_names_it() {
    let fixture = Fixture::new().await;
    let _other = declaring(&fixture, Queue::new(QUEUE).concurrency(9)).await;
    let worker = declaring(&fixture, limited(2)).await;
    for (setting, cause) in [("group_concurrency", "names it"), ("limit", "not a setting"), ("tier..rate", "is empty")]
    {
        let error = queue(&fixture).forget_declared(setting).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    worker.shutdown().await.unwrap();
    for was_declared in [true, false] {
        assert_eq!(queue(&fixture).forget_declared("group_concurrency").await.unwrap(), was_declared);
    }
    assert_eq!(in_force(&fixture).await[..3], [9, 0, 0]);
}

#[tokio::test]
async fn a_crashed_worker_does_not_bring_back_a_forgotten_setting() {
    let fixture = Fixture::new().await;
    let mut crashed = named(&fixture, "crashed", 2).spawn();
    limit_becomes(&fixture, 2).await;
    crashed.kill().await;
    fixture.execute("update evenkeel._worker set expires_at = now()").await;
    assert!(queue(&fixture).forget_declared("group_concurrency").await.unwrap());
    let _next = declaring(&fixture, Queue::new(QUEUE)).await;
    assert_eq!(limit(&fixture).await, None);
}

#[tokio::test]
async fn a_tier_too_many_beside_those_that_stay_is_refused_and_leaves_no_worker() {
    let fixture = Fixture::new().await;
    let tier = |number: u32| Tier::new(format!("v.{number}")).weight(2);
    declaring(&fixture, (0..100).map(tier).fold(limited(2), Queue::tier)).await.shutdown().await.unwrap();
    let start = || idle(&fixture).queue(limited(3).tier(tier(100))).start();
    let error = start().await.unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("forget those"), "{error}");
    assert_eq!((limit(&fixture).await, fixture.client.workers().await.unwrap().items().len()), (Some(2), 0));

    assert!(queue(&fixture).forget_declared("tier.v.7.weight").await.unwrap());
    let _worker = start().await.unwrap();
    assert_eq!(limit(&fixture).await, Some(3));
}

/// The cap, the queue's rate, the group limit and rate, and a tier's limit, rate and weight. 0 stands for unlimited.
type Numbers = [Option<u32>; 7];

fn declaration(numbers: Numbers) -> Queue {
    let limit = |number| if number == 0 { Limit::UNLIMITED } else { Limit::from(number) };
    let rate = |number| if number == 0 { Rate::UNLIMITED } else { Rate::per_second(number) };
    let (mut queue, mut pro) = (Queue::new(QUEUE), Tier::new("pro"));
    for (place, number) in numbers.into_iter().enumerate().filter_map(|(place, it)| Some((place, it?))) {
        match place {
            0 => queue = queue.concurrency(limit(number)),
            1 => queue = queue.rate(rate(number)),
            2 => queue = queue.group_concurrency(limit(number)),
            3 => queue = queue.group_rate(rate(number)),
            4 => pro = pro.concurrency(limit(number)),
            5 => pro = pro.rate(rate(number)),
            _ => pro = pro.weight(number.max(1)),
        }
    }
    queue.tier(pro)
}

async fn in_force(fixture: &Fixture) -> [u32; 7] {
    let limit = |limit: Limit| limit.get().unwrap_or(0);
    let rate = |rate: Rate| if rate.is_unlimited() { 0 } else { rate.claims() };
    let whole = queue(fixture).get().await.unwrap().unwrap();
    let pro = queue(fixture).group("acme").get().await.unwrap();
    [
        limit(whole.concurrency().get()),
        rate(whole.rate().get()),
        limit(whole.group_concurrency().get()),
        rate(whole.group_rate().get()),
        limit(pro.concurrency().get()),
        rate(pro.rate().get()),
        pro.weight().get(),
    ]
}

#[tokio::test]
async fn each_setting_follows_by_itself_however_workers_start_and_stop() {
    let fixture = Fixture::new().await;
    fixture.client.assign_tier("acme", "pro").await.unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut live, mut stays): (Vec<(Worker, Numbers)>, Numbers) = Default::default();
    for step in 0..24 {
        if live.len() > rng.usize(..4) {
            live.remove(rng.usize(..live.len())).0.shutdown().await.unwrap();
        } else {
            let numbers = std::array::from_fn(|_| rng.bool().then(|| rng.u32(..6)));
            live.push((declaring(&fixture, declaration(numbers)).await, numbers));
        }
        stays = std::array::from_fn(|place| live.iter().rev().find_map(|(_, it)| it[place]).or(stays[place]));
        let mut expected = stays.map(|number| number.unwrap_or(0));
        (expected[4], expected[5]) = (stays[4].unwrap_or(expected[2]), stays[5].unwrap_or(expected[3]));
        expected[6] = expected[6].max(1);
        eventually(&format!("{expected:?} after step {step}"), async || in_force(&fixture).await == expected).await;
    }
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "mourn", queue = "aftermath")]
struct Mourn;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "mortal", queue = "main", max_attempts = 3, on_dead = Mourn)]
struct Mortal;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "mortal", queue = "main", max_attempts = 9)]
struct Unmourned;

#[tokio::test]
async fn what_a_canary_declares_of_a_kind_ends_with_it() {
    let fixture = Fixture::new().await;
    let old = idle(&fixture).handler(async |_: Mortal| ()).start().await.unwrap();
    let canary = idle(&fixture).handler(async |_: Unmourned| ()).start().await.unwrap();
    canary.shutdown().await.unwrap();
    old.shutdown().await.unwrap();

    let id = fixture.client.enqueue(&Mortal).await.unwrap();
    assert_eq!(fixture.job(id).await.max_attempts(), Some(3));
    take(&queue(&fixture), 1).await[0].finish(Outcome::give_up("no")).await.unwrap();
    assert_eq!(take(&fixture.client.queue("aftermath"), 9).await.len(), 1);
}

#[tokio::test]
async fn each_change_is_logged_with_both_values_and_whose_it_is() {
    if !is_own_process().await {
        return;
    }
    let (log, fixture) = (Log::capture(), Fixture::new().await);
    let start = |name, queue| idle(&fixture).name(name).queue(queue).start();
    let _old = start("old", limited(2).keep_dead(HOUR)).await.unwrap();
    let _same = start("same", limited(2)).await.unwrap();
    start("canary", limited(50)).await.unwrap().shutdown().await.unwrap();

    let text = log.text();
    let changes: Vec<_> = text.lines().filter(|line| line.contains("a declared setting has changed")).collect();
    let expected = [
        ["group_concurrency", "none", "2", "old"],
        ["keep_dead", "none", "1h", "old"],
        ["group_concurrency", "2", "50", "canary"],
        ["group_concurrency", "50", "2", "same"],
    ];
    assert_eq!(changes.len(), expected.len(), "{text}");
    for (line, words) in changes.into_iter().zip(expected) {
        let values: Vec<_> = line.split('"').skip(1).step_by(2).collect();
        assert_eq!(values, [&[QUEUE], &words[..]].concat(), "{line}");
    }
}
