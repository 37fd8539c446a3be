//! The view of a queue's groups.

use evenkeel::{
    ErrorKind, Limit, NewJob, Queue, Rate, Tier,
    call::List,
    observe::{GroupInfo, LimitSource, Setting},
};
use evenkeel_tests::{Act, Elsewhere, Fixture, HOUR, Other, QUEUE, Work, scene::queue};

use crate::views::common::{add, age, assert_ahead, declare, exact, step, take};

async fn keys(groups: List<GroupInfo>) -> Vec<String> {
    let (mut keys, mut cursor) = (Vec::new(), None);
    loop {
        let page = groups.clone().after(cursor).await.unwrap();
        keys.extend(page.items().iter().map(|group| group.key().to_owned()));
        cursor = page.cursor();
        if cursor.is_none() {
            return keys;
        }
    }
}

fn parts<T: Copy>(setting: Setting<T>) -> (T, LimitSource, T) {
    (setting.get(), setting.source(), setting.declared())
}

#[tokio::test]
async fn a_group_is_listed_whatever_is_all_that_it_has() {
    let fixture = Fixture::new().await;
    let (client, queue) = (&fixture.client, queue(&fixture));
    add(&fixture, "finished", 1).await;
    client.enqueue_many(vec![step("behind", "doc"); 2]).await.unwrap();
    for job in take(&fixture, 10).await {
        job.complete().await.unwrap();
    }
    client.enqueue(&Elsewhere(Some("elsewhere".into()), Act::Nothing)).await.unwrap();
    assert_eq!(keys(queue.groups()).await, ["behind"]);

    add(&fixture, "running", 1).await;
    let _running = queue.fetch(1).kind::<Work>().await.unwrap();
    add(&fixture, "parked", 2).await;
    queue.group("parked").pause().await.unwrap();
    queue.group("parked").resume().await.unwrap();
    client.enqueue(&Other(Some("ready".into()), Act::Nothing)).await.unwrap();
    client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    client.enqueue(&Work::of("scheduled", Act::Nothing)).delay(HOUR).await.unwrap();
    queue.group("settings").set_weight(2).await.unwrap();
    queue.group("snoozed").snooze(HOUR).await.unwrap();

    let all = ["behind", "parked", "ready", "running", "scheduled", "settings", "snoozed"];
    for limit in [1, 2, 7, 1000] {
        assert_eq!(keys(queue.groups().limit(limit)).await, all);
    }
    let page = queue.groups().limit(7).await.unwrap();
    assert_eq!(page.cursor(), None);
    let counts = page.items().iter().map(|group| [exact(group.scheduled()), exact(group.ready()), group.running()]);
    assert_eq!(counts.collect::<Vec<_>>(), [[0, 1, 0], [0, 2, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0; 3], [0; 3]]);
    assert_ahead(page.items()[6].snoozed_until().unwrap(), HOUR);
    let in_sql = "select array_agg(group_key) from evenkeel.groups('main', prefix => 's', after => 'scheduled')";
    assert_eq!(fixture.value::<Vec<String>>(in_sql).await, ["settings", "snoozed"]);
}

#[tokio::test]
async fn keys_and_prefixes_stay_text() {
    let fixture = Fixture::new().await;
    let mut all = ["a", "a\u{1}", "a%", "a_b", "ab", "A", "a\\", "a\"'", "{x,y}", "NULL", "é", "é🦀", "1", "z\n"];
    for key in all {
        add(&fixture, key, 1).await;
    }
    all.sort_unstable();
    for prefix in ["", "a", "a%", "a_", "é", "b", "%"] {
        let expected: Vec<_> = all.into_iter().filter(|key| key.starts_with(prefix)).collect();
        assert_eq!(keys(queue(&fixture).groups().prefix(prefix).limit(2)).await, expected);
    }
}

#[tokio::test]
async fn each_limit_has_its_own_source_and_shows_what_code_declares() {
    let fixture = Fixture::new().await;
    let (slow, fast) = (Rate::per_hour(1), Rate::per_second(25));
    declare(&fixture, Queue::new(QUEUE).group_concurrency(2).group_rate(slow).tier(Tier::new("pro").weight(5))).await;
    let (queue, acme) = (queue(&fixture), queue(&fixture).group("acme"));
    add(&fixture, "acme", 2).await;
    take(&fixture, 10).await;
    let group = acme.get().await.unwrap();
    assert_eq!((group.tier(), group.running(), exact(group.demand()), group.is_paused()), (None, 1, 0, false));
    assert_eq!(parts(group.rate()), (slow, LimitSource::DeclaredQueue, slow));
    assert_eq!(parts(group.weight()), (1, LimitSource::Default, 1));
    assert_ahead(group.throttled_until().unwrap(), HOUR);

    fixture.client.assign_tier("acme", "pro").await.unwrap();
    queue.tier("pro").set_rate(fast).await.unwrap();
    queue.tier("free").set_concurrency(1).await.unwrap();
    acme.set_concurrency(Limit::UNLIMITED).await.unwrap();
    acme.pause().await.unwrap();
    let group = acme.get().await.unwrap();
    assert_eq!((group.tier(), group.is_paused()), (Some("pro"), true));
    assert_eq!(parts(group.concurrency()), (Limit::UNLIMITED, LimitSource::Group, 2.into()));
    assert_eq!(parts(group.rate()), (fast, LimitSource::Tier, slow));
    assert_eq!(parts(group.weight()), (5, LimitSource::DeclaredTier, 5));

    let [free, pro] = queue.tiers().await.unwrap().try_into().unwrap();
    assert_eq!((free.name(), parts(free.concurrency())), ("free", (1.into(), LimitSource::Tier, 2.into())));
    assert_eq!((pro.rate(), pro.weight()), (group.rate(), group.weight()));
}

#[tokio::test]
async fn a_long_backlog_is_capped_and_says_so() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 1000).await;
    age(&fixture, ids[500], 500).await;
    let group = queue(&fixture).group("acme").get().await.unwrap();
    assert_eq!((exact(group.ready()), exact(group.demand())), (1000, 1000));
    assert!((500..620).contains(&exact(group.oldest_wait()).as_secs()));

    let other = fixture.client.enqueue_many(vec![NewJob::new(&Other(Some("acme".into()), Act::Nothing)); 1001]).await;
    age(&fixture, other.unwrap()[0], 900).await;
    let group = queue(&fixture).group("acme").get().await.unwrap();
    assert_eq!([group.ready().to_string(), group.demand().to_string()], ["1000+", "1000+"]);
    assert!(!group.oldest_wait().is_exact() && group.oldest_wait().get().as_secs() >= 900);
}

#[tokio::test]
async fn the_longest_waiting_groups_are_found_behind_a_flood() {
    let fixture = Fixture::new().await;
    assert!(queue(&fixture).longest_waiting_groups(3).await.unwrap().is_empty());
    age(&fixture, add(&fixture, "flood", 10_001).await[0], 2000).await;
    for (key, seconds) in [("a", 1000), ("b", 0), ("c", 3000)] {
        age(&fixture, add(&fixture, key, 1).await[0], seconds).await;
    }
    let groups = queue(&fixture).longest_waiting_groups(3).await.unwrap();
    assert_eq!(groups.iter().map(GroupInfo::key).collect::<Vec<_>>(), ["c", "flood", "a"]);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause() {
    let fixture = Fixture::new().await;
    let queue = queue(&fixture);
    for (error, cause) in [
        (queue.groups().limit(0).await.unwrap_err(), "1 to 1000 items, not 0"),
        (queue.groups().limit(1001).await.unwrap_err(), "not 1001"),
        (queue.groups().prefix("a\0").await.unwrap_err(), "prefix has a NUL"),
        (queue.groups().after("a".repeat(513)).await.unwrap_err(), "512 bytes"),
        (queue.group("").get().await.unwrap_err(), "key is empty"),
        (queue.longest_waiting_groups(101).await.unwrap_err(), "1 to 100"),
        (fixture.client.queue("").groups().await.unwrap_err(), "queue name is empty"),
        (fixture.client.queue("a\0").get().await.unwrap_err(), "control character"),
    ] {
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    let too_many = fixture.sql("select from evenkeel.groups('main', page_size => 1001)");
    let error = fixture.connection().await.batch_execute(&too_many).await.unwrap_err();
    assert_eq!(error.as_db_error().unwrap().message(), "a page holds 1 to 1000 groups, not 1001");
}
