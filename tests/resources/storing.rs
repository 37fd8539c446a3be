//! Uses are stored in one form, whoever gives them.

use evenkeel::{ErrorKind, JobId, NewJob, Unique, Use};
use evenkeel_tests::{Act, Fixture, Work};
use evenkeel_tests::{
    HOUR,
    scene::{jobs, queue, untyped},
};

use super::common::{add, ask, key, uses_of, using};

async fn from_sql(fixture: &Fixture, uses: &str) -> Result<JobId, String> {
    let sql = fixture.sql("select evenkeel.enqueue('work', '{}', 'main', null, uses => $1::text::jsonb)");
    let row = fixture.connection().await.query_one(&sql, &[&uses]).await;
    row.map(|row| row.get::<_, i64>(0).into()).map_err(|error| error.as_db_error().unwrap().message().to_owned())
}

#[tokio::test]
async fn rust_and_sql_sort_fill_in_and_add_up_alike() {
    let fixture = Fixture::new().await;
    let job = ask("é", 900);
    let call = fixture.client.enqueue(&job).uses(Use::new("gpu").with_cost(0)).uses(key("tokens", "Z"));
    let in_rust = call.uses(key("tokens", "é").with_cost(100)).uses(Use::new("Host").with_key(7)).await.unwrap();
    let in_sql = r#"[{"resource": "tokens", "key": "é", "cost": 900}, {"resource": "gpu", "key": null, "cost": 0},
        {"resource": "tokens", "key": "Z", "cost": null}, {"resource": "tokens", "key": "é", "cost": 1e2},
        {"resource": "Host", "key": 7}]"#;
    let in_sql = from_sql(&fixture, in_sql).await.unwrap();

    let expected = [key("Host", "7"), key("gpu", "*"), key("tokens", "Z"), key("tokens", "é").with_cost(1000)];
    assert_eq!(uses_of(&fixture, in_rust).await, expected);
    assert_eq!(uses_of(&fixture, in_sql).await, expected);
    assert_eq!(fixture.value::<i64>("select count(distinct uses::text) from evenkeel.jobs").await, 1);
}

#[tokio::test]
async fn no_uses_leave_a_plain_job() {
    let fixture = Fixture::new().await;
    for uses in ["[]", "null"] {
        let id = from_sql(&fixture, uses).await.unwrap();
        assert_eq!(uses_of(&fixture, id).await, []);
    }
    assert!(fixture.value::<bool>("select bool_and(options is null) from evenkeel._ready").await);
}

#[tokio::test]
async fn rust_and_sql_refuse_the_same_uses_in_the_same_words() {
    let fixture = Fixture::new().await;
    let gpu = |cost: i64| Use::new("gpu").with_cost(cost);
    let cases = [
        (vec![Use::new("")], "the resource name is empty"),
        (vec![Use::new("a\nb")], "has a control character"),
        (vec![key("gpu", "")], "the \"gpu\" resource key is empty"),
        (vec![key("gpu", &"k".repeat(513))], "the \"gpu\" resource key has 513 bytes"),
        (vec![gpu(5), gpu(-1)], "the cost of the resource \"gpu\" is -1, and must be from 0 to 1000000000"),
        (vec![gpu(i64::MAX)], "is 9223372036854775807, and must be from 0"),
        (vec![gpu(1_000_000_000), gpu(1)], "is 1000000001, and must be from 0"),
        ((0..17).map(|n| gpu(1).with_key(n)).collect(), "the job uses 17 keys of resources, and the limit is 16"),
    ];
    for (uses, fault) in cases {
        let in_sql = from_sql(&fixture, &serde_json::to_string(&uses).unwrap()).await.unwrap_err();
        let in_rust = fixture.client.enqueue_many([using(uses, Act::Nothing)]).await.unwrap_err();
        assert_eq!(in_rust.kind(), ErrorKind::Invalid);
        assert!(in_sql.contains(fault) && in_rust.to_string().contains(fault), "{in_sql}\n{in_rust}");
    }
    let most = using((0..32).map(|n| gpu(500_000_000).with_key(n / 2)), Act::Nothing);
    assert_eq!(uses_of(&fixture, add(&fixture, most).await).await.len(), 16);
}

#[tokio::test]
async fn sql_says_what_is_wrong_with_the_json() {
    let fixture = Fixture::new().await;
    for (uses, fault) in [
        (r#"{"resource": "gpu"}"#, "not an array of objects"),
        (r#"["gpu"]"#, "not an array of objects"),
        (r#"[[{"resource": "gpu"}]]"#, "not an array of objects"),
        (r#"[{"key": "acme"}]"#, "names no resource"),
        (r#"[{"resource": 7}]"#, "names no resource"),
        (r#"[{"resource": "gpu", "costs": 2}]"#, "unknown field \"costs\""),
        (r#"[{"resource": "gpu", "key": ["a"]}]"#, "neither a string nor a number"),
        (r#"[{"resource": "gpu", "cost": "2"}]"#, "must be a whole number"),
        (r#"[{"resource": "gpu", "cost": 1.5}]"#, "must be a whole number"),
        (r#"[{"resource": "gpu", "cost": 1e100}]"#, "must be from 0"),
    ] {
        let error = from_sql(&fixture, uses).await.unwrap_err();
        assert!(error.starts_with("cannot enqueue: ") && error.contains(fault), "{uses}: {error}");
    }
}

#[tokio::test]
async fn a_debounce_replaces_the_uses_with_the_payload() {
    let fixture = Fixture::new().await;
    let debounced = |job: NewJob| job.unique_key("document").unique(Unique::debounce(HOUR, 2 * HOUR));
    let id = add(&fixture, debounced(NewJob::new(&ask("a", 5)).uses(Use::new("gpu")))).await;
    assert_eq!(add(&fixture, debounced(ask("b", 900).into())).await, id);
    assert_eq!(uses_of(&fixture, id).await, [key("tokens", "b").with_cost(900)]);
    add(&fixture, debounced(untyped(&ask("c", 1)))).await;
    assert_eq!(uses_of(&fixture, id).await, []);
}

#[tokio::test]
async fn an_option_that_does_not_decode_costs_the_job_no_other() {
    let fixture = Fixture::new().await;
    // Without its `keys_are_final`, the job would be put back with the group in its payload.
    add(&fixture, NewJob::new(&Work::of("acme", Act::Nothing)).group(None::<&str>)).await;
    fixture.execute(r#"update evenkeel._ready set options = options || '{"tick_us": "soon"}'"#).await;
    let fetched = jobs(queue(&fixture).fetch(1).kind::<Work>().await.unwrap());
    assert_eq!(fetched[0].group(), None);
}
