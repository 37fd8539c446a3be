//! The OpenTelemetry context, from an enqueue to the span of each attempt.

use std::time::Duration;

use evenkeel::{Job, JobId, JobState::Succeeded, Message, NewJob, Schedule, Timing};
use evenkeel_tests::{Act, Fixture, HOUR, Work};
use opentelemetry::{
    Context, KeyValue,
    baggage::BaggageExt,
    context::FutureExt,
    global,
    trace::{SpanContext, SpanId, Status, TraceContextExt, Tracer},
};
use opentelemetry_sdk::trace::SpanData;
use serde::{Deserialize, Serialize};
use tracing::{Instrument, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::deployment::{
    routine::worker,
    traced::{attribute, in_traced_process},
};

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "signed_up")]
struct SignedUp;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "greet", subscribe)]
struct Greet(SignedUp);

/// Answers with the baggage that it sees.
async fn greet(_: Greet) -> anyhow::Result<String> {
    Ok(Context::current().baggage().to_string())
}

fn plain() -> Work {
    Work::of("acme", Act::Nothing)
}

#[track_caller]
fn assert_is_child(span: &SpanData, parent: &SpanContext) {
    assert!(parent.is_valid());
    assert_eq!((span.span_context.trace_id(), span.parent_span_id), (parent.trace_id(), parent.span_id()));
}

async fn options(fixture: &Fixture, id: JobId) -> Option<String> {
    fixture.value(&format!("select options::text from evenkeel._ready where id = {id}")).await
}

#[tokio::test]
async fn every_attempt_continues_the_trace_however_its_job_was_enqueued() {
    in_traced_process(async |fixture, spans| {
        let client = &fixture.client;
        let _worker = worker(&fixture).handler(greet).start().await.unwrap();
        let request = info_span!("request");
        let parent = request.context().span().span_context().clone();
        let enqueue = async {
            let mut ids = vec![client.enqueue(&plain()).await.unwrap()];
            let jobs = [NewJob::new(&plain()).unique_key("key"), NewJob::from_json("greet", "default", "null")];
            ids.extend(client.enqueue_many(jobs).await.unwrap());
            ids.extend(client.publish(&SignedUp).await.unwrap());
            let mut connection = fixture.connection().await;
            let transaction = connection.transaction().await.unwrap();
            ids.push(client.enqueue(&plain()).on(&transaction).await.unwrap());
            transaction.commit().await.unwrap();
            (ids, client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(2).await.unwrap())
        };
        let (ids, failing) = enqueue.instrument(request).await;

        assert_eq!(ids.len(), 5);
        for id in ids {
            let span = spans.of_attempt(id, 1).await;
            assert_is_child(&span, &parent);
            assert_eq!(span.status, Status::Unset);
        }
        for attempt in [1, 2] {
            let span = spans.of_attempt(failing, attempt).await;
            assert_is_child(&span, &parent);
            assert_eq!((&*span.name, &span.status), ("job work", &Status::error("told to fail")));
            let named = ["kind", "queue", "group"].map(|name| attribute(&span, name).unwrap());
            assert_eq!(named, ["work", "main", "acme"]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_trace_follows_a_job_into_its_children() {
    in_traced_process(async |fixture, spans| {
        let parent =
            |_: Work, ctx: evenkeel::Context| async move { ctx.children::<String>("all", [Greet(SignedUp)]).await };
        let worker = evenkeel::Worker::builder(fixture.client.clone()).handler(parent).handler(greet);
        let _worker = worker.start().await.unwrap();
        let id = fixture.client.enqueue(&plain()).await.unwrap();
        let first_run = spans.of_attempt(id, 1).await;
        assert_eq!(first_run.status, Status::Unset);
        assert_is_child(&spans.of_attempt((i64::from(id) + 1).into(), 1).await, &first_run.span_context);
    })
    .await;
}

#[tokio::test]
async fn jobs_outside_a_trace_stay_plain_and_schedules_keep_no_context() {
    in_traced_process(async |fixture, spans| {
        let id = fixture.client.enqueue(&plain()).await.unwrap();
        assert_eq!(options(&fixture, id).await, None);

        let set = async { fixture.client.set_schedule(Schedule::new("hourly", Timing::every(HOUR)?, plain())).await };
        set.instrument(info_span!("request")).await.unwrap();
        assert!(fixture.value::<bool>("select options is null from evenkeel._schedule").await);

        let _worker = worker(&fixture).start().instrument(info_span!("startup")).await.unwrap();
        assert_eq!(spans.of_attempt(id, 1).await.parent_span_id, SpanId::INVALID);
    })
    .await;
}

#[tokio::test]
async fn baggage_travels_unless_it_is_too_large_and_the_trace_travels_either_way() {
    in_traced_process(async |fixture, spans| {
        let _worker = worker(&fixture).handler(greet).start().await.unwrap();
        for (plan, seen) in [("gold".to_owned(), "\"plan=gold\""), ("x".repeat(1024), "\"\"")] {
            // A span of OpenTelemetry's own, which `tracing` knows nothing of.
            let request = Context::new().with_span(global::tracer("test").start("request"));
            let request = request.with_baggage([KeyValue::new("plan", plan)]);
            let enqueue = fixture.client.enqueue(&Greet(SignedUp)).into_future();
            let id = enqueue.with_context(request.clone()).await.unwrap();

            assert_is_child(&spans.of_attempt(id, 1).await, request.span().span_context());
            fixture.job_becomes(id, Succeeded).await;
            let output = format!("select output::text from evenkeel._finished where id = {id}");
            assert_eq!(fixture.value::<String>(&output).await, seen);
        }
    })
    .await;
}

#[tokio::test]
async fn a_bad_stored_context_starts_a_new_trace_and_costs_no_other_option() {
    in_traced_process(async |fixture, spans| {
        let mut ids = Vec::new();
        for bad in ["7", "null", "[]", r#"{"traceparent": 7}"#, r#"{"traceparent": "00-é-z", "baggage": "%=;"}"#] {
            let job = Work::of("acme", Act::Await("never".into()));
            let id = fixture.client.enqueue(&job).timeout(Duration::from_millis(1)).max_attempts(1).await.unwrap();
            let spoil = format!("update evenkeel._ready set options['trace'] = '{bad}' where id = {id}");
            fixture.execute(&spoil).await;
            ids.push(id);
        }
        let _worker = worker(&fixture).start().await.unwrap();
        for id in ids {
            let span = spans.of_attempt(id, 1).await;
            assert_eq!((span.parent_span_id, span.status), (SpanId::INVALID, Status::error("timed out after 1ms")));
        }
    })
    .await;
}

#[tokio::test]
async fn jobs_that_share_a_statement_each_continue_their_own_trace() {
    in_traced_process(async |fixture, spans| {
        let _worker = worker(&fixture).start().await.unwrap();
        let enqueues = (0..8).map(async |_| {
            let request = info_span!("request");
            let parent = request.context().span().span_context().clone();
            (fixture.client.enqueue(&plain()).into_future().instrument(request).await.unwrap(), parent)
        });
        for (id, parent) in futures::future::join_all(enqueues).await {
            assert_is_child(&spans.of_attempt(id, 1).await, &parent);
        }
    })
    .await;
}
