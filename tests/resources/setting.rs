//! Resources that are declared, changed while jobs run, and looked at.

use evenkeel::{
    Context, ErrorKind, Limit, Rate, Resource, Tier, Use, Worker, WorkerBuilder,
    observe::{Finding, LimitSource, Severity},
};
use evenkeel_tests::{Act, Fixture, NodeSpec};
use evenkeel_tests::{
    HOUR,
    scene::{queue, take},
};

use super::common::{Ask, add, add_many, key, using};

/// It serves a kind of which these tests enqueue no job.
fn declaring(fixture: &Fixture, resource: Resource) -> WorkerBuilder {
    NodeSpec { kinds: vec!["other".into()], ..fixture.node() }.builder().resource(resource)
}

async fn add_calls(fixture: &Fixture, host: &str, jobs: usize) {
    add_many(fixture, using([key("host", host)], Act::Nothing), jobs).await;
}

/// How many jobs start before fetches find no more.
async fn starts(fixture: &Fixture) -> usize {
    let mut starts = 0;
    while let more @ 1.. = take(&queue(fixture), 100).await.len() {
        starts += more;
    }
    starts
}

async fn findings(fixture: &Fixture, check: &str) -> Vec<Finding> {
    let findings = fixture.client.diagnose().await.unwrap();
    findings.into_iter().filter(|finding| finding.check() == check && finding.severity() != Severity::Ok).collect()
}

#[tokio::test]
async fn each_source_of_a_keys_limit_wins_over_the_one_before() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    add_calls(&fixture, "a", 9).await;
    let rises_by_one = async |limit: u32, source| {
        assert_eq!(starts(&fixture).await, 1, "{source}");
        let key = host.key("a").get().await.unwrap();
        assert_eq!((key.concurrency().get(), key.concurrency().source()), (limit.into(), source));
        assert_eq!((key.running(), key.waiting_flows().get()), (limit.into(), 1));
    };

    let declared = Resource::new("host").concurrency(1).tier(Tier::new("pro").concurrency(3));
    declaring(&fixture, declared).start().await.unwrap().shutdown().await.unwrap();
    rises_by_one(1, LimitSource::DeclaredResource).await;
    host.set_concurrency(2).await.unwrap();
    rises_by_one(2, LimitSource::Resource).await;
    fixture.client.assign_tier("a", "pro").await.unwrap();
    // A full key learns of its new tier from upkeep.
    fixture.purge().await;
    rises_by_one(3, LimitSource::DeclaredTier).await;
    host.tier("pro").set_concurrency(4).await.unwrap();
    rises_by_one(4, LimitSource::Tier).await;
    host.key("a").set_concurrency(5).await.unwrap();
    rises_by_one(5, LimitSource::Key).await;

    host.key("a").clear_concurrency().await.unwrap();
    let now = host.get().await.unwrap().unwrap();
    assert_eq!((now.running(), now.keys_at_limit(), now.waiting_flows().get()), (5, 1, 1));
    assert_eq!((now.concurrency().get(), now.concurrency().declared()), (2.into(), 1.into()));
    assert_eq!(host.tiers().await.unwrap()[0].concurrency().get(), 4.into());
}

#[tokio::test]
async fn a_pause_or_a_snooze_holds_jobs_until_it_is_resumed() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    host.change().concurrency(Limit::UNLIMITED).pause().await.unwrap();
    host.key("paused").pause().await.unwrap();
    host.key(None::<&str>).snooze(HOUR).await.unwrap();
    add_calls(&fixture, "free", 1).await;
    add_calls(&fixture, "paused", 2).await;
    add_many(&fixture, using([Use::new("host")], Act::Nothing), 4).await;
    assert_eq!(starts(&fixture).await, 0);
    assert!(findings(&fixture, "resources").await[0].summary().contains("is paused"));

    host.change().resume().snooze(HOUR).await.unwrap();
    assert_eq!(starts(&fixture).await, 0);
    assert!(host.get().await.unwrap().unwrap().snoozed_until().is_some());
    host.resume().await.unwrap();
    assert_eq!(starts(&fixture).await, 1);
    host.key("paused").resume().await.unwrap();
    assert_eq!(starts(&fixture).await, 2);
    host.key("*").resume().await.unwrap();
    assert_eq!(starts(&fixture).await, 4);
}

#[tokio::test]
async fn a_rate_that_is_set_in_a_transaction_counts_costs() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    host.change().rate(Rate::per_hour(1).with_burst(10)).on(&transaction).await.unwrap();
    assert!(host.get().await.unwrap().is_none());
    transaction.commit().await.unwrap();

    add_many(&fixture, using([key("host", "a").with_cost(4)], Act::Nothing), 3).await;
    assert_eq!(starts(&fixture).await, 2);
    let key = host.key("a").get().await.unwrap();
    assert_eq!((key.running(), key.rate_room()), (8, Some(2)));
}

#[tokio::test]
async fn a_declaration_without_limits_defines_a_resource_until_it_is_forgotten() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    for (declared, setting) in
        [(Resource::new("host"), "defined"), (Resource::new("host").concurrency(Limit::UNLIMITED), "concurrency")]
    {
        add_calls(&fixture, "a", 2).await;
        assert_eq!(starts(&fixture).await, 0);
        assert_eq!(findings(&fixture, "resources").await[0].severity(), Severity::Problem);

        let worker = declaring(&fixture, declared).start().await.unwrap();
        assert_eq!(starts(&fixture).await, 2);
        assert!(host.forget_declared(setting).await.unwrap_err().to_string().contains("the live worker"));
        worker.shutdown().await.unwrap();
        let advice = findings(&fixture, "settings").await[0].advice().unwrap().to_owned();
        assert!(advice.contains(&format!("`evenkeel resource forget host {setting}`")), "{advice}");
        assert!(host.forget_declared(setting).await.unwrap());
        assert!(!host.get().await.unwrap().unwrap().is_defined());
    }
}

#[tokio::test]
async fn a_pause_or_a_snooze_leaves_a_resource_undefined_and_a_later_limit_of_any_key_defines_it() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    add_calls(&fixture, "a", 2).await;
    for change in [host.key("b").change().pause(), host.key("c").change().snooze(HOUR), host.change().pause()] {
        change.await.unwrap();
        assert_eq!(starts(&fixture).await, 0);
        assert!(!host.get().await.unwrap().unwrap().is_defined());
    }
    host.resume().await.unwrap();
    assert_eq!(starts(&fixture).await, 0);

    host.key("b").set_concurrency(1).await.unwrap();
    assert_eq!(starts(&fixture).await, 2);
}

async fn answer(_: Ask, _: Context) {}

#[tokio::test]
async fn a_worker_refuses_a_handler_whose_resource_nobody_has_declared_or_set() {
    let fixture = Fixture::new().await;
    let worker = || Worker::builder(fixture.client.clone()).handler(answer);
    let error = worker().resource(Resource::new("token").concurrency(1)).start().await.unwrap_err();
    assert!(error.to_string().contains("the kind \"ask\" uses the resource \"tokens\""), "{error}");
    assert!(fixture.client.resources().await.unwrap().items().is_empty());

    fixture.client.resource("tokens").set_concurrency(1).await.unwrap();
    worker().start().await.unwrap().shutdown().await.unwrap();
    fixture.client.resource("tokens").clear_concurrency().await.unwrap();
    worker().resource(Resource::new("tokens")).start().await.unwrap().shutdown().await.unwrap();
}

#[tokio::test]
async fn bad_declarations_and_changes_name_the_resource() {
    let fixture = Fixture::new().await;
    let host = || Resource::new("host");
    for (worker, cause) in [
        (declaring(&fixture, Resource::new("")), "the resource name is empty"),
        (declaring(&fixture, host().concurrency(-1)), "declare the resource \"host\""),
        (declaring(&fixture, host().tier(Tier::new("pro").weight(2))), "only a queue can give"),
        (declaring(&fixture, host()).resource(host()), "declared twice"),
    ] {
        let error = worker.start().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }

    let host = fixture.client.resource("host");
    for (change, cause) in [
        (fixture.client.resource("a\nb").change(), "the resource name"),
        (host.key("").change(), "the resource key is empty"),
        (host.tier("pro").change().weight(2), "a resource's tier has no weight"),
        (fixture.client.queue("\u{1}host").change(), "the queue name"),
    ] {
        let error = change.concurrency(1).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
    }
    for tier in 0..100 {
        host.tier(tier.to_string()).set_concurrency(1).await.unwrap();
    }
    let error = host.tier("more").set_concurrency(1).await.unwrap_err().to_string();
    assert!(error.contains("resource \"host\" would have limits for 101 tiers"), "{error}");
}

#[tokio::test]
async fn keys_are_listed_in_pages_and_no_resource_is_among_the_queues() {
    let fixture = Fixture::new().await;
    let (client, host) = (&fixture.client, fixture.client.resource("host"));
    host.tier("pro").set_concurrency(2).await.unwrap();
    host.key("set").set_concurrency(3).await.unwrap();
    host.key("snoozed").snooze(HOUR).await.unwrap();
    add_calls(&fixture, "held", 1).await;
    add(&fixture, using([key("misspelt", "waits")], Act::Nothing)).await;
    assert_eq!(starts(&fixture).await, 1);

    let first = host.keys().limit(2).await.unwrap();
    let rest = host.keys().after(first.cursor()).await.unwrap();
    let keys: Vec<_> = first.items().iter().chain(rest.items()).map(|key| key.key()).collect();
    assert_eq!((keys, rest.cursor()), (vec!["held", "set", "snoozed"], None));
    let names = async |sql: &str| fixture.value::<Vec<String>>(&format!("select array({sql})")).await;
    assert_eq!(names("select key from evenkeel.resource_keys('host', 's', 'set')").await, ["snoozed"]);
    assert_eq!(names("select key from evenkeel.resource_keys('misspelt')").await, ["waits"]);
    assert_eq!(names("select name from evenkeel.resources order by 1").await, ["host", "misspelt"]);
    assert_eq!(client.resources().limit(1).await.unwrap().cursor().unwrap(), "host");

    let of_queues = "select name from evenkeel.queues union select queue from evenkeel.demand
        union select queue from evenkeel.tier_limits union select unnest(queues) from evenkeel.tiers";
    assert_eq!(names(of_queues).await, ["main"]);
    assert_eq!(client.tiers().await.unwrap().items()[0].resources(), ["host"]);
}

#[tokio::test]
async fn erasing_a_group_removes_the_settings_of_its_key_and_stops_no_other_group() {
    let fixture = Fixture::new().await;
    let host = fixture.client.resource("host");
    host.set_concurrency(9).await.unwrap();
    // This is how an erasure begins.
    fixture.execute("select evenkeel._stop_group('acme')").await;
    fixture.client.resource("new").set_concurrency(9).await.unwrap();
    add(&fixture, using([key("host", "acme"), key("new", "acme")], Act::Nothing)).await;
    for job in take(&queue(&fixture), 1).await {
        job.complete().await.unwrap();
    }
    assert_eq!(fixture.count(evenkeel::JobState::Succeeded).await, 1);

    for key in ["acme", "birch"] {
        host.key(key).change().concurrency(1).pause().snooze(HOUR).await.unwrap();
    }
    assert!(fixture.client.erase_group("acme").await.unwrap().is_complete());
    let keys = host.keys().await.unwrap();
    assert_eq!(Vec::from_iter(keys.items().iter().map(|key| key.key())), ["birch"]);
}
