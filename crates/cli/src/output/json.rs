//! Values as scripts get them. Fields may be added, but none is renamed or removed.

use std::time::{Duration, SystemTime};

use evenkeel_core::{Figure, Limit, Rate, Setting};
use serde_json::{Value, json};

pub(crate) fn figure(figure: Figure) -> Value {
    json!({ "value": figure.get(), "exact": figure.is_exact() })
}

pub(crate) fn seconds(figure: Figure<Duration>) -> Value {
    json!({ "value": figure.get().as_secs_f64(), "exact": figure.is_exact() })
}

pub(crate) fn time(time: impl Into<Option<SystemTime>>) -> Value {
    json!(time.into().map(|time| format!("{:.6}", super::text::timestamp(time))))
}

pub(crate) fn limit(limit: Setting<Limit>) -> Value {
    setting(limit, |limit| json!(limit.get()))
}

pub(crate) fn rate(rate: Setting<Rate>) -> Value {
    setting(rate, |rate| match rate {
        Rate::UNLIMITED => Value::Null,
        rate => {
            json!({ "claims": rate.claims(), "period_seconds": rate.period().as_secs_f64(), "burst": rate.burst() })
        }
    })
}

pub(crate) fn weight(weight: Setting<u32>) -> Value {
    setting(weight, Value::from)
}

fn setting<T: Copy>(setting: Setting<T>, value: fn(T) -> Value) -> Value {
    json!({ "value": value(setting.get()), "source": setting.source().as_str(), "declared": value(setting.declared()) })
}
