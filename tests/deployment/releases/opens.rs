//! All of the scene is read back, before anything runs.

use evenkeel::{
    JobState::{self, Cancelled, Dead, Ready, Running, Scheduled, Succeeded},
    Limit, MissedTicks, Overlap, Rate,
};
use evenkeel_tests::{DAY, Fixture};

use super::scene::id;

/// Each job's name, its state, the attempts that it has used, and one reason that `explain` gives.
const JOBS: [(&str, JobState, u32, &str); 27] = [
    ("scheduled", Scheduled, 0, "not_due"),
    ("debounced", Scheduled, 0, "not_due"),
    ("snoozed", Scheduled, 0, "not_due"),
    ("retried", Scheduled, 1, "not_due"),
    ("ready", Ready, 0, "queue_unserved"),
    ("with a deadline", Ready, 0, "queue_unserved"),
    ("unique", Ready, 0, "queue_unserved"),
    ("once a day", Ready, 0, "queue_unserved"),
    ("first", Ready, 0, "queue_unserved"),
    ("second", Ready, 0, "behind"),
    ("held up", Ready, 0, "behind"),
    ("at its limit", Ready, 0, "group_at_limit"),
    ("stopped", Ready, 0, "group_at_limit"),
    ("parked", Ready, 0, "group_paused"),
    ("throttled", Ready, 0, "group_throttled"),
    ("snoozed its group", Ready, 0, "group_snoozed"),
    ("published", Ready, 0, "queue_paused"),
    ("lost", Running, 1, "running"),
    ("completed", Running, 1, "running"),
    ("at most once", Running, 1, "running"),
    ("fetched", Running, 1, "running"),
    ("lapsed", Running, 1, "running"),
    ("stopping", Running, 1, "running"),
    ("succeeded", Succeeded, 1, "finished"),
    ("dead", Dead, 1, "finished"),
    ("holds its sequence", Dead, 1, "finished"),
    ("cancelled", Cancelled, 0, "finished"),
];

pub(super) async fn whole(fixture: &Fixture) {
    let missing = "with today as materialized (select shown from public.shown())
        select array(select old.shown::text from public.shown_by_release old
            where not exists (select from today where today.shown @> old.shown))";
    assert_eq!(fixture.value::<Vec<String>>(missing).await, [""; 0], "the views no longer show these rows");
    jobs(fixture).await;
    limits(fixture).await;
    the_rest(fixture).await;
}

async fn jobs(fixture: &Fixture) {
    let job = async |name: &str| fixture.job(id(fixture, name).await).await;
    for (name, state, attempt, reason) in JOBS {
        let job = job(name).await;
        let reasons: Vec<String> =
            fixture.value(&format!("select array(select reason from evenkeel.explain({}))", job.id())).await;
        assert_eq!((job.state(), job.attempt()), (state, attempt), "{name}");
        assert!(reasons.iter().any(|given| given == reason), "{name}: {reasons:?}");
    }

    let (ready, lost) = (job("ready").await, job("lost").await);
    assert_eq!((ready.group(), ready.priority(), ready.max_attempts()), (Some("acme"), 7, Some(3)));
    assert_eq!((lost.worker(), lost.progress().unwrap()), (Some("old"), Some(50)));
    assert_eq!(job("succeeded").await.output::<String>().unwrap().unwrap(), "it's \"über\" \\ 🎉");
    assert_eq!(job("retried").await.failures()[0].error(), "timed out");
    assert_eq!(job("second").await.sequence(), Some("steps"));
    assert!(job("stopping").await.is_stopping());
}

async fn limits(fixture: &Fixture) {
    let (queue, limit, rate) = (fixture.client.queue("main"), |handlers: u32| Limit::from(handlers), Rate::per_second);
    let main = queue.get().await.unwrap().unwrap();
    let concurrencies = [main.concurrency(), main.group_concurrency()].map(|it| (it.get(), it.declared()));
    assert_eq!(concurrencies, [(limit(40), limit(50)), (limit(3), limit(2))]);
    let rates = [main.rate(), main.group_rate()].map(|it| (it.get(), it.declared()));
    assert_eq!(rates, [(rate(900), rate(1000)), (rate(400), rate(500))]);

    let tiers = queue.tiers().await.unwrap();
    let tiers: Vec<_> =
        tiers.iter().map(|it| (it.name(), it.concurrency().get(), it.rate().get(), it.weight().get())).collect();
    assert_eq!(tiers, [("free", limit(1), rate(400), 1), ("pro", limit(5), rate(800), 3)]);
    let acme = queue.group("acme").get().await.unwrap();
    assert_eq!((acme.tier(), acme.concurrency().get(), acme.weight().get()), (Some("pro"), limit(7), 4));
}

async fn the_rest(fixture: &Fixture) {
    let client = &fixture.client;
    let yearly = client.schedule("yearly").group("acme").get().await.unwrap().unwrap();
    assert_eq!((yearly.cron(), yearly.time_zone()), (Some("0 9 1 1 *"), Some("Europe/Berlin")));
    assert_eq!((yearly.missed_ticks(), yearly.priority()), (MissedTicks::All, 2));
    assert_eq!(client.schedule("often").get().await.unwrap().unwrap().overlap(), Overlap::Skip);
    let declared = client.schedule("declared").get().await.unwrap().unwrap();
    assert_eq!((declared.is_declared(), declared.every()), (true, Some(DAY)));

    assert_eq!(client.subscriptions().await.unwrap()[0].kind(), "welcome");
    let workers = client.workers().await.unwrap();
    let workers: Vec<_> = workers.items().iter().map(|it| (it.name(), it.is_live(), it.running())).collect();
    assert_eq!(workers, [("old", false, 3)]);
    let days = client.queue("main").rollups(DAY, 2).await.unwrap();
    assert_eq!(days.iter().map(|day| day.succeeded()).sum::<u64>(), 1);
}
