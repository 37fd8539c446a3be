//! Limits, pauses, cancels and retries from another language.

use std::time::Duration;

use evenkeel::{JobState, Limit, Rate, observe::LimitSource};
use evenkeel_tests::scene::{add, ids, queue, take};
use evenkeel_tests::{Fixture, assert_says};

async fn change(fixture: &Fixture, settings: &str, of: &str) {
    fixture.execute(&format!("select evenkeel.change_limits('{settings}', {of})")).await;
}

#[tokio::test]
async fn sql_stores_what_rust_does_for_every_scope() {
    let (by_sql, by_rust) = (Fixture::new().await, Fixture::new().await);
    let rate = r#"{"claims": 600, "period_seconds": 60, "burst": 50}"#;
    let of_queue = format!(r#"{{"concurrency": 9, "group_concurrency": 2.0, "group_rate": {rate}, "paused": true}}"#);
    change(&by_sql, &of_queue, "'main'").await;
    change(&by_sql, r#"{"concurrency": "unlimited", "rate": "unlimited", "weight": 3}"#, "'main', tier => 'pro'").await;
    change(&by_sql, r#"{"rate": {"claims": 25, "period_seconds": 1}, "paused": true}"#, "'main', 'acme'").await;
    change(&by_sql, r#"{"concurrency": 4, "paused": true}"#, "resource => 'api'").await;
    change(&by_sql, r#"{"concurrency": 5}"#, "resource => 'api', tier => 'pro'").await;
    change(&by_sql, r#"{"concurrency": 0}"#, "resource => 'api', key => 'a'").await;

    let (main, api) = (queue(&by_rust), by_rust.client.resource("api"));
    let rate = Rate::new(600, Duration::from_secs(60)).with_burst(50);
    main.change().concurrency(9).group_concurrency(2).group_rate(rate).pause().await.unwrap();
    main.tier("pro").change().concurrency(Limit::UNLIMITED).rate(Rate::UNLIMITED).weight(3).await.unwrap();
    main.group("acme").change().rate(Rate::per_second(25)).pause().await.unwrap();
    api.change().concurrency(4).pause().await.unwrap();
    api.tier("pro").change().concurrency(5).await.unwrap();
    api.key("a").change().concurrency(0).await.unwrap();

    let rows = "select array_agg(l::text order by l::text) from evenkeel._limit l";
    let stored: Vec<String> = by_sql.value(rows).await;
    assert_eq!((stored.len(), stored), (8, by_rust.value(rows).await));
}

#[tokio::test]
async fn null_clears_a_setting_and_resuming_ends_a_pause_and_a_snooze() {
    let fixture = Fixture::new().await;
    let (acme, jobs) = (queue(&fixture).group("acme"), add(&fixture, "acme", 1).await);
    change(&fixture, r#"{"concurrency": 0, "weight": 2, "snooze_seconds": 3600}"#, "'main', 'acme'").await;
    change(&fixture, r#"{"concurrency": null}"#, "'main', 'acme'").await;
    fixture.execute("select evenkeel.pause('main', 'acme'), evenkeel.pause('main', null)").await;
    let group = acme.get().await.unwrap();
    assert_eq!((group.concurrency().source(), group.weight().get()), (LimitSource::Default, 2));
    assert!(group.is_paused() && group.snoozed_until().is_some());

    fixture.execute("select evenkeel.resume('main', 'acme')").await;
    assert!(take(&queue(&fixture), 1).await.is_empty());
    fixture.execute("select evenkeel.resume('main', null)").await;
    assert_eq!(ids(&take(&queue(&fixture), 1).await), jobs);
}

#[tokio::test]
async fn a_bad_setting_or_scope_is_refused_by_name_and_changes_nothing() {
    let fixture = Fixture::new().await;
    for (settings, of, fault) in [
        (
            r#"{"concurrency": 1, "concurency": 2}"#,
            "'main'",
            r#"a queue has no setting "concurency": it has concurrency, rate"#,
        ),
        (r#"{"weight": 2}"#, "resource => 'api', key => 'a'", r#"a resource has no setting "weight""#),
        (r#"{"paused": true}"#, "resource => 'api', tier => 'pro'", "a resource's tier has no setting"),
        (r#"{"concurrency": -1}"#, "'main'", "concurrency is -1, and must be a whole number"),
        (r#"{"group_concurrency": 3000000000}"#, "'main'", "is 3000000000"),
        (r#"{"concurrency": 1.5}"#, "'main'", "is 1.5"),
        (r#"{"concurrency": [1]}"#, "'main'", "is [1]"),
        (r#"{"rate": "20/s"}"#, "'main'", r#"must be like {"claims": 600"#),
        (r#"{"rate": {"claims": 5}}"#, "'main'", "must be like"),
        (r#"{"rate": {"claims": 5, "period_seconds": 1, "brust": 2}}"#, "'main'", "must be like"),
        (r#"{"rate": {"claims": 5, "period_seconds": 1, "burst": 0}}"#, "'main'", "must be like"),
        (r#"{"weight": 0}"#, "'main', 'acme'", "from 1 to 1000"),
        (r#"{"paused": "yes"}"#, "'main'", "true or false"),
        ("2", "'main'", "must be an object"),
        ("{}", "null", "name either a queue or a resource"),
        ("{}", "'main', 'acme', 'pro'", "at most one"),
        ("{}", "'main', key => 'a'", "a queue takes a `group_key`"),
        ("{}", "'main', ''", "the key is empty"),
        ("{}", "' main'", "a space at one end"),
    ] {
        let call = fixture.sql(&format!("select evenkeel.change_limits('{settings}', {of})"));
        let error = fixture.connection().await.batch_execute(&call).await.unwrap_err();
        assert_eq!(error.code().unwrap().code(), "22023", "{settings}: {error:?}");
        assert_says(error.as_db_error().unwrap(), fault);
    }
    assert_eq!(fixture.value::<i64>("select count(*) from evenkeel._queue").await, 0);
}

#[tokio::test]
async fn a_job_is_cancelled_and_retried() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, "acme", 1).await[0];
    let cancel = async || fixture.value::<String>(&format!("select evenkeel.cancel({id})")).await;
    let retry = async || fixture.value::<bool>(&format!("select evenkeel.retry({id})")).await;
    assert_eq!((retry().await, cancel().await, cancel().await), (false, "cancelled".into(), "finished".into()));
    assert_eq!((retry().await, fixture.job(id).await.state()), (true, JobState::Ready));
    take(&queue(&fixture), 1).await;
    assert_eq!([cancel().await, cancel().await], ["stopping"; 2]);
    assert_eq!(fixture.value::<String>("select evenkeel.cancel(404)").await, "not_found");
}
