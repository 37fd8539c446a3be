//! The OpenTelemetry context, on its way from an enqueue to the span of each attempt.

use std::collections::HashMap;

use opentelemetry::{
    Context, global,
    trace::{Status, TraceContextExt},
};
use serde_json::{Map, Value};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::options::Options;

/// For all names and values together. Baggage may come from anyone's request, and is copied into every job.
const MAX_BYTES: usize = 1024;

/// The caller's context as the global propagator writes it, or `None` if it writes nothing.
pub(crate) fn capture() -> Option<Value> {
    let mut fields = HashMap::<String, String>::new();
    let context = current_context();
    global::get_text_map_propagator(|propagator| propagator.inject_context(&context, &mut fields));

    // Tracing must never fail an enqueue, and `jsonb` refuses a NUL.
    let mut fields: Vec<_> = fields
        .into_iter()
        .filter(|(name, value)| !value.is_empty() && !name.contains('\0') && !value.contains('\0'))
        .map(|(name, value)| (name.len() + value.len(), name, value))
        .collect();
    // The shortest first, which are those that identify the trace.
    fields.sort();
    let (mut kept, mut bytes) = (Map::new(), 0);
    for (size, name, value) in fields {
        bytes += size;
        if bytes <= MAX_BYTES {
            kept.insert(name, value.into());
        }
    }
    (!kept.is_empty()).then(|| kept.into())
}

/// An entered `tracing` span is also OpenTelemetry's current one, unless the application has turned that off.
fn current_context() -> Context {
    let current = Context::current();
    if current.has_active_span() {
        return current;
    }
    let of_span = Span::current().context();
    if of_span.has_active_span() { of_span } else { current }
}

/// Makes an attempt's span, which must not have been entered yet, a child of the span that enqueued its job.
pub fn continue_trace(span: &Span, kind: &str, options: Option<&Options>) {
    if let Some(stored) = options.and_then(|options| options.trace.as_ref()?.as_object()) {
        let fields: HashMap<String, String> =
            stored.iter().filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect();
        let parent =
            global::get_text_map_propagator(|propagator| propagator.extract_with_context(&Context::new(), &fields));
        // This fails only where the span is not exported.
        let _ = span.set_parent(parent);
    }
    let context = span.context();
    if context.span().is_recording() {
        context.span().update_name(format!("job {kind}"));
    }
}

/// Marks an attempt's span as failed.
pub fn fail_span(span: &Span, error: &str) {
    span.set_status(Status::error(error.to_owned()));
}
