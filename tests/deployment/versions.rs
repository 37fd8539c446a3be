//! Programs of different ages on one database.

use std::process::Stdio;

use evenkeel::{
    Client, ErrorKind,
    JobState::{Ready, Succeeded},
    observe::Reason,
};
use evenkeel_tests::{Act, Event, Fixture, NodeSpec, Other, Work, within_patience};

use crate::deployment::routine::{client, everything_works, worker};

/// Each row with the transaction that wrote it, so that even a write of the same values shows.
async fn history(fixture: &Fixture) -> String {
    fixture.value("select string_agg(concat(m, xmin), ' ' order by version) from evenkeel._migration m").await
}

async fn record_newer_version(fixture: &Fixture, compatible_from: &str) {
    let insert = "insert into evenkeel._migration (version, compatible_from)";
    fixture.execute(&format!("{insert} select max(version) + 1, {compatible_from} from evenkeel._migration")).await;
}

#[tokio::test]
async fn an_old_program_works_on_a_newer_compatible_schema_and_changes_none_of_it() {
    let fixture = Fixture::new().await;
    record_newer_version(&fixture, "max(version)").await;
    let functions = "select string_agg(xmin::text, ' ' order by oid) from pg_proc
        where pronamespace = (select relnamespace from pg_class where oid = 'evenkeel.jobs'::regclass)";
    let before = (history(&fixture).await, fixture.value::<String>(functions).await);
    everything_works(&fixture, worker).await;
    assert_eq!((history(&fixture).await, fixture.value::<String>(functions).await), before);
}

#[tokio::test]
async fn an_old_program_names_a_reason_that_it_does_not_know_beside_those_that_it_does() {
    let fixture = Fixture::new().await;
    let newer = r#"create or replace function evenkeel.explain(id bigint) returns table (reason text, details jsonb)
        language sql as $$ values ('off_hours', '{"until": 9}'::jsonb), ('queue_paused', null) $$"#;
    fixture.execute(newer).await;
    let why = fixture.client.job(1).explain().await.unwrap().unwrap();
    assert!(matches!(why.reasons(), [Reason::Other { name, .. }, Reason::QueuePaused] if name == "off_hours"), "{why}");
}

#[tokio::test]
async fn an_old_program_refuses_a_newer_incompatible_schema() {
    let fixture = Fixture::new().await;
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();
    record_newer_version(&fixture, "max(version) + 1").await;
    let before = history(&fixture).await;
    for error in [
        Client::builder().url(&fixture.url).schema(fixture.client.schema()).connect().await.unwrap_err(),
        fixture.client.migrate().await.unwrap_err(),
        worker(&fixture).start().await.unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Schema);
        assert!(error.to_string().contains("too new") && error.to_string().contains("upgrade the"), "{error}");
    }
    assert_eq!((history(&fixture).await, fixture.job(id).await.state()), (before, Ready));
}

/// Such a client has never asked for the version, and one that connected before the upgrade does not ask again.
#[tokio::test]
async fn an_old_producer_whose_function_is_gone_is_led_to_the_cause() {
    let fixture = Fixture::new().await;
    record_newer_version(&fixture, "max(version) + 1").await;
    fixture.execute("alter function evenkeel._insert rename to _insert_anew").await;
    let producer = client(&fixture.url, fixture.client.schema());
    let error = producer.enqueue(&Work(None, Act::Nothing)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Schema);
    assert!(error.to_string().contains("this program is too old"), "{error}");
}

#[tokio::test]
async fn kinds_that_an_old_worker_does_not_know_wait_untouched_for_a_new_one() {
    let fixture = Fixture::new().await;
    let unknown = fixture.client.enqueue(&Other(Some("acme".into()), Act::Nothing)).priority(9).max_attempts(1);
    let unknown = unknown.await.unwrap();
    let _old = NodeSpec { limit: Some(1), ..fixture.node() }.spawn();
    fixture.client.enqueue_many(vec![Work::of("acme", Act::Nothing); 5]).await.unwrap();
    fixture.count_becomes(5, Succeeded).await;
    let job = fixture.job(unknown).await;
    assert_eq!((job.state(), job.attempt(), job.failures().len()), (Ready, 0, 0));

    let new = NodeSpec { limit: Some(1), kinds: vec!["work".into(), "other".into()], ..fixture.node() }.spawn();
    assert_eq!(fixture.job_becomes(unknown, Succeeded).await.attempt(), 1);
    let starts = fixture.journal.all(Event::Started).into_iter().filter(|start| start.id == unknown);
    assert_eq!(starts.map(|start| start.pid).collect::<Vec<_>>(), [new.pid()]);
}

/// Nothing in a node's program registers a handler.
#[tokio::test]
async fn a_program_whose_handlers_were_not_linked_is_told_how_to_link_them() {
    let fixture = Fixture::new().await;
    let mut command = NodeSpec { kinds: Vec::new(), ..fixture.node() }.command();
    let mut node = command.stdin(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let _lifeline = node.stdin.take();
    let output = within_patience("the node's exit", node.wait_with_output()).await.unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    for phrase in ["Invalid: ", "no handlers", "#[handler]", "as _;"] {
        assert!(error.contains(phrase), "{error}");
    }
}
