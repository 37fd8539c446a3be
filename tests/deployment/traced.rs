//! A process with OpenTelemetry set up as an application would. That is global state, so each test gets its own.

use std::{
    env,
    sync::{Arc, Mutex},
};

use evenkeel::JobId;
use evenkeel_tests::{Fixture, eventually};
use opentelemetry::{global, propagation::TextMapCompositePropagator, trace::TracerProvider};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    propagation::{BaggagePropagator, TraceContextPropagator},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tokio::process::Command;
use tracing_subscriber::{filter::LevelFilter, prelude::*};

const URL: &str = "TRACED_TEST_URL";
const SCHEMA: &str = "TRACED_TEST_SCHEMA";

/// Runs the test of this name again in a new process, which is where `test` is called.
pub(crate) async fn in_traced_process(name: &str, test: impl AsyncFnOnce(Fixture, Spans)) {
    if let (Ok(url), Ok(schema)) = (env::var(URL), env::var(SCHEMA)) {
        return test(Fixture::on(&url, &schema).await, Spans::install()).await;
    }
    let fixture = Fixture::new().await;
    let mut process = Command::new(env::current_exe().unwrap());
    process.arg(name).env(URL, &fixture.url).env(SCHEMA, fixture.client.schema()).kill_on_drop(true);
    let output = process.output().await.unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
}

/// The spans that have ended.
#[derive(Debug, Clone, Default)]
pub(crate) struct Spans(Arc<Mutex<Vec<SpanData>>>);

impl Spans {
    fn install() -> Self {
        let spans = Self::default();
        let provider = SdkTracerProvider::builder().with_simple_exporter(spans.clone()).build();
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("test"));
        tracing_subscriber::registry().with(LevelFilter::INFO).with(layer).init();
        global::set_tracer_provider(provider);
        global::set_text_map_propagator(TextMapCompositePropagator::new(vec![
            Box::new(TraceContextPropagator::new()),
            Box::new(BaggagePropagator::new()),
        ]));
        spans
    }

    /// Waits for the span of this attempt to end.
    pub(crate) async fn of_attempt(&self, id: JobId, attempt: u32) -> SpanData {
        let is_wanted = |span: &&SpanData| {
            attribute(span, "id") == Some(id.to_string()) && attribute(span, "attempt") == Some(attempt.to_string())
        };
        let find = || self.0.lock().unwrap().iter().find(is_wanted).cloned();
        eventually(&format!("attempt {attempt} of job {id} has a span"), async || find().is_some()).await;
        find().unwrap()
    }
}

impl SpanExporter for Spans {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        self.0.lock().unwrap().extend(batch);
        Ok(())
    }
}

pub(crate) fn attribute(span: &SpanData, name: &str) -> Option<String> {
    span.attributes.iter().find(|pair| pair.key.as_str() == name).map(|pair| pair.value.to_string())
}
