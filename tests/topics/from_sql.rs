//! Topics for programs in other languages.

use evenkeel::JobState::{Scheduled, Succeeded};
use evenkeel_tests::Fixture;

use crate::topics::common::*;

#[tokio::test]
async fn a_message_from_sql_reaches_a_handler_promptly() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(welcome).start().await.unwrap();
    let publish = r#"select evenkeel.publish(
        topic => 'user.signed_up', payload => '{"tenant": "acme", "user": 9007199254740993}', group_key => 'acme')"#;
    let [id] = fixture.value::<Vec<i64>>(publish).await[..] else { panic!("not one job") };

    let job = fixture.job_becomes(id.into(), Succeeded).await;
    assert_eq!((job.group(), job.output::<u64>().unwrap()), (Some("acme"), Some(9_007_199_254_740_993)));
}

#[tokio::test]
async fn sql_can_subscribe_list_publish_and_unsubscribe() {
    let fixture = Fixture::new().await;
    let publish = "select evenkeel.publish('it''s 🎉', '{}', null, run_at => now() + interval '1 hour')";
    assert_eq!(fixture.value::<Vec<i64>>(publish).await, [0; 0]);

    fixture.execute("select evenkeel.subscribe('it''s 🎉', 'audit', 'logs', priority => 3)").await;
    fixture.execute("select evenkeel.subscribe('IT''S 🎉', 'audit', 'logs', null, null)").await;
    let listed = "select array(select concat_ws('|', topic, kind, queue, priority, aliases)
        from evenkeel.subscriptions order by topic)";
    assert_eq!(fixture.value::<Vec<String>>(listed).await, ["IT'S 🎉|audit|logs|0|{}", "it's 🎉|audit|logs|3|{}"]);

    let [id] = fixture.value::<Vec<i64>>(publish).await[..] else { panic!("not one job") };
    let job = fixture.job(id.into()).await;
    assert_eq!((job.state(), job.group(), job.priority()), (Scheduled, None, 3));

    assert!(fixture.value::<bool>("select evenkeel.unsubscribe('it''s 🎉', 'audit')").await);
    assert_eq!(fixture.value::<Vec<i64>>(publish).await, [0; 0]);
}

#[tokio::test]
async fn a_topic_may_have_a_thousand_subscribers() {
    let fixture = Fixture::new().await;
    fixture.execute("select evenkeel.subscribe('user.signed_up', 'k' || n, 'q') from generate_series(1, 1000) n").await;
    assert_eq!(fixture.client.publish(&signed_up(1)).await.unwrap().len(), 1000);
}

#[tokio::test]
async fn sql_refuses_bad_input_with_its_cause_even_while_nobody_subscribes() {
    let fixture = Fixture::new().await;
    let connection = fixture.connection().await;
    for (call, cause) in [
        ("publish('t', '{}')", "does not exist"),
        ("publish(null, '{}', null)", "cannot publish: the topic name is empty"),
        ("publish(repeat('t', 129), '{}', null)", "the limit is 128"),
        ("publish('t ', '{}', null)", "a space at one end"),
        ("publish('t', null, null)", "the payload is null"),
        ("publish('t', to_jsonb(repeat('x', 1048575)), null)", "1 MiB"),
        ("publish('t', (repeat('[', 65) || repeat(']', 65))::jsonb, null)", "64 levels"),
        ("publish('t', '{}', '')", "the group key is empty"),
        ("publish('t', '{}', repeat('g', 513))", "the group key has 513 bytes"),
        ("publish('t', '{}', null, sequence_key => '')", "the sequence key is empty"),
        ("publish('t', '{}', null, sequence_key => repeat('s', 513))", "the sequence key has 513 bytes"),
        ("publish('t', '{}', null, run_at => 'infinity')", "the year 9999"),
        ("subscribe('', 'k', 'q')", "cannot subscribe: the topic name is empty"),
        ("subscribe('t', null, 'q')", "the kind name is empty"),
        ("subscribe('t', 'k', E'q\\n')", "the queue name"),
        ("subscribe('t', 'k', 'q', 32768)", "the priority is 32768"),
        ("subscribe('t', 'k', 'q', aliases => '{old, null}')", "the alias name is empty"),
    ] {
        let error = connection.batch_execute(&fixture.sql(&format!("select evenkeel.{call}"))).await.unwrap_err();
        let message = error.as_db_error().unwrap().message();
        assert!(message.contains(cause), "{call}: {message}");
    }
    assert_eq!(subscribers(&fixture).await, [""; 0]);
}

#[tokio::test]
async fn a_message_from_sql_without_a_group_runs_in_that_of_its_type() {
    let fixture = Fixture::new().await;
    let _worker = worker(&fixture).handler(welcome).start().await.unwrap();
    let publish = r#"select (evenkeel.publish('user.signed_up', '{"tenant": "acme", "user": 7}', null))[1]"#;
    let job = fixture.job_becomes(fixture.value::<i64>(publish).await.into(), Succeeded).await;
    assert_eq!((job.group(), job.attempt()), (Some("acme"), 1));
}
