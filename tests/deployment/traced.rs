//! A process with OpenTelemetry set up as an application would. That is global state, so each test gets its own.

use std::sync::{Arc, Mutex};

use evenkeel::JobId;
use evenkeel_tests::{Fixture, eventually, is_own_process};
use opentelemetry::{global, propagation::TextMapCompositePropagator, trace::TracerProvider};
use opentelemetry_sdk::{
    error::OTelSdkResult,
    propagation::{BaggagePropagator, TraceContextPropagator},
    trace::{SdkTracerProvider, SpanData, SpanExporter},
};
use tracing_subscriber::{filter::LevelFilter, prelude::*};

/// Calls `test` in a process of its own.
pub(crate) async fn in_traced_process(test: impl AsyncFnOnce(Fixture, Spans)) {
    if is_own_process().await {
        test(Fixture::new().await, Spans::install()).await;
    }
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
