//! What we report, as it is serialized. The command prints the same, so fields may be added, but none renamed or removed.

use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer, ser::Error as _};
use serde_json::{Value, json, value::RawValue};

use crate::{
    Explanation, Failure, Figure, GroupInfo, JobInfo, Limit, Limits, Rate, Setting, display::Fact, limit_kinds::Amount,
    types::time,
};

/// Implements `Serialize` with a closure that makes the JSON.
macro_rules! serialize_as {
    ($($type:ty: |$it:ident| $json:expr;)*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let $it = self;
                $json.serialize(serializer)
            }
        }
    )*};
}

serialize_as! {
    Figure: |count| json!({ "value": count.get(), "exact": count.is_exact() });
    Figure<Duration>: |wait| json!({ "value": wait.get().as_secs_f64(), "exact": wait.is_exact() });
    Setting<Limit>: |limit| setting(*limit, Amount::Count);
    Setting<Rate>: |it| setting(*it, Amount::Rate);
    Setting<u32>: |weight| setting(*weight, Amount::Weight);
    Fact<'_>: |fact| match *fact {
        Fact::Text(text) => json!(text),
        Fact::Number(number) => json!(number),
        Fact::Count(count) => json!(count),
        Fact::Duration(duration) => json!(duration.as_secs_f64()),
        Fact::Time(time) => json!(at(time)),
        Fact::Job(id) => json!(id),
        Fact::Uses(uses) => json!(uses),
        Fact::Attempts(used) => json!(used),
    };
    Explanation: |explanation| explanation.reasons();
    Failure: |failure| json!({ "attempt": failure.attempt(), "failed_at": at(failure.failed_at()), "error": failure.error() });
    GroupInfo: |group| with_limits(group.limits(), json!({
        "key": group.key(),
        "tier": group.tier(),
        "paused": group.is_paused(),
        "failing": group.is_failing(),
        "holds": group.holds(),
        "jobs": group.unfinished().map(|(state, jobs)| (state.as_str(), json!(jobs))).collect::<Value>(),
        "oldest_wait_seconds": group.oldest_wait(),
        "demand": group.demand(),
        "snoozed_until": at(group.snoozed_until()),
        "throttled_until": at(group.throttled_until()),
    }));
}

/// The user's own JSON stays apart from the `Value`, which would round its numbers.
#[derive(Serialize)]
struct Job<'a> {
    #[serde(flatten)]
    fields: Value,
    payload: &'a RawValue,
    output: Option<&'a RawValue>,
    progress: Option<&'a RawValue>,
}

/// Writes the JSON of `evenkeel job list --json`.
impl Serialize for JobInfo {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = json!({
            "id": self.id(),
            "state": self.state(),
            "queue": self.queue(),
            "kind": self.kind(),
            "group": self.group(),
            "stopping": self.is_stopping(),
            "output_error": self.output_error(),
            "failures": self.failures(),
        });
        for (name, _, fact) in self.facts() {
            fields[name] = json!(fact);
        }
        let output = if self.output_error().is_some() { None } else { self.output().map_err(S::Error::custom)? };
        let (payload, progress) =
            (self.payload().map_err(S::Error::custom)?, self.progress().map_err(S::Error::custom)?);
        Job { fields, payload, output, progress }.serialize(serializer)
    }
}

fn at(time: impl Into<Option<SystemTime>>) -> Option<String> {
    time.into().map(time::write)
}

/// The object with a field for each of the limits.
pub fn with_limits(limits: Limits, mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.extend(limits.into_iter().map(|(term, it)| (term.name(), setting(it, |amount| amount))));
    }
    object
}

fn setting<T: Copy>(setting: Setting<T>, amount: fn(T) -> Amount) -> Value {
    let write = |value| match amount(value) {
        Amount::Count(limit) => json!(limit.get()),
        Amount::Rate(Rate::UNLIMITED) => Value::Null,
        Amount::Rate(rate) => {
            json!({ "claims": rate.claims(), "period_seconds": rate.period().as_secs_f64(), "burst": rate.burst() })
        }
        Amount::Weight(weight) => json!(weight),
    };
    json!({ "value": write(setting.get()), "source": setting.source(), "declared": write(setting.declared()) })
}
