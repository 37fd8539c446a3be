//! Settings from a configuration file, and what we report as JSON.

use std::time::Duration;

use evenkeel::{Limit, Queue, Rate, Resource, Tier};
use evenkeel_tests::scene::{queue, take};
use evenkeel_tests::{Fixture, assert_says};
use serde::Deserialize;
use serde_json::json;

#[derive(Debug, Deserialize)]
struct Configuration {
    queue: Queue,
    resource: Option<Resource>,
}

#[test]
fn a_file_says_what_the_builders_do() {
    let file = r#"
        [queue]
        name = "exports"
        concurrency = "100"
        rate = "20 per second"
        group-concurrency = 2
        group_rate = "600/min, burst 50"
        tiers = [{ name = "pro", concurrency = "Unlimited", rate = "unlimited", weight = 5 }]
        slots = 8
        group_slots = 4
        keep_succeeded = "1h"
        keep_dead = "90d"
        keep_cancelled = "2 weeks"

        [resource]
        name = "tokens"
        concurrency = 10
        rate = "5/10s"
        tiers = [{ name = "pro", concurrency = 20 }]"#;
    let hours = |hours: u64| Duration::from_secs(hours * 3600);
    let queue = Queue::new("exports").concurrency(100).rate(Rate::per_second(20)).slots(8).group_slots(4);
    let queue = queue.group_concurrency(2).group_rate(Rate::per_minute(600).with_burst(50));
    let queue = queue.tier(Tier::new("pro").concurrency(Limit::UNLIMITED).rate(Rate::UNLIMITED).weight(5));
    let queue = queue.keep_succeeded(hours(1)).keep_dead(hours(90 * 24)).keep_cancelled(hours(14 * 24));
    let resource = Resource::new("tokens").concurrency(10).rate(Rate::new(5, Duration::from_secs(10)));
    let resource = Some(resource.tier(Tier::new("pro").concurrency(20)));
    let read: Configuration = toml::from_str(file).unwrap();
    assert_eq!(format!("{:?}", (read.queue, read.resource)), format!("{:?}", (queue, resource)));
}

#[test]
fn a_mistake_in_a_file_is_named() {
    for (line, fault) in [
        ("group_concurency = 2", "unknown field `group_concurency`"),
        ("concurrency = -1", "\"-1\" is not a limit"),
        ("concurrency = 3000000000", "is not a limit"),
        ("concurrency = 1.5", "expected a whole number, or \"unlimited\""),
        ("rate = \"20\"", "is not a rate"),
        ("keep_dead = \"3M\"", "\"3M\""),
        ("tiers = [{ name = \"pro\", limit = 2 }]", "unknown field `limit`"),
    ] {
        assert_says(toml::from_str::<Configuration>(&format!("[queue]\nname = \"q\"\n{line}")).unwrap_err(), fault);
    }
}

#[test]
fn limits_and_rates_read_back_as_they_are_written() {
    let values = ([Limit::from(0), Limit::UNLIMITED], [Rate::per_minute(600).with_burst(50), Rate::UNLIMITED]);
    let written = json!(values);
    assert_eq!(written, json!([[0, "unlimited"], ["600/min, burst 50", "unlimited"]]));
    assert_eq!(serde_json::from_value::<([Limit; 2], [Rate; 2])>(written).unwrap(), values);
}

#[tokio::test]
async fn jobs_groups_and_reasons_serialize() {
    let fixture = Fixture::new().await;
    let acme = queue(&fixture).group("acme");
    acme.change().concurrency(1).rate(Rate::per_hour(1)).await.unwrap();
    let enqueue =
        "select max(evenkeel.enqueue('work', '[12345678901234567890123]', 'main', 'acme')) from generate_series(1, 2)";
    let id: i64 = fixture.value(enqueue).await;
    take(&queue(&fixture), 1).await;

    let job = serde_json::to_string(&fixture.job(id.into()).await).unwrap();
    assert_says(&job, r#""state":"ready""#);
    assert_says(&job, r#""payload":[12345678901234567890123]"#);
    let group = json!(acme.get().await.unwrap());
    assert_eq!(group["concurrency"], json!({ "value": 1, "source": "group", "declared": null }));
    assert_eq!(group["jobs"]["ready"], json!({ "value": 1, "exact": true }));

    let reasons = json!(fixture.client.job(id).explain().await.unwrap());
    assert_eq!(reasons[0], json!({ "reason": "queue_unserved", "queue": "main" }));
    let full = json!({ "reason": "group_at_limit", "limit": 1, "source": "group", "tier": null, "running": 1, "holders": [id - 1] });
    assert_eq!((&reasons[1], &reasons[2]["rate"]), (&full, &json!("1/h")));
    assert_eq!(reasons[2]["until"], group["throttled_until"]);
}
