use std::{
    fmt,
    time::{Duration, SystemTime},
};

use itertools::Itertools;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::{
    Client, Error, GroupKey, JobId, JobState,
    types::{json, validate},
};

const MOST_IDS: usize = 10_000;
const MOST_VALUES: usize = 1000;
const MOST_ERROR_BYTES: usize = 16 * 1024;
const LAST_SECOND_OF_9999: Duration = Duration::from_secs(253_402_300_799);

impl Client {
    /// The jobs of all queues, to be narrowed and then listed, counted or changed.
    pub fn jobs(&self) -> JobFilter {
        JobFilter { client: self.clone(), conditions: Ok(Conditions::default()), means_all: false }
    }
}

/// The jobs that meet some conditions.
///
/// A job must meet every condition. One that names a value, such as [`queue`](Self::queue), can be given several
/// times, and any of its values will do. A value that no job could have is refused when the filter is used.
///
/// ```no_run
/// # use evenkeel_core::{Client, Error, JobState};
/// # async fn example(client: Client) -> Result<(), Error> {
/// let dead = client.jobs().queue("exports").group("acme").state(JobState::Dead);
/// println!("{} are dead", dead.count().await?);
/// for job in dead.list().limit(10).await?.items() {
///     println!("{job:?}");
/// }
/// dead.error_contains("timed out").retry().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct JobFilter {
    pub(super) client: Client,
    /// Or the first fault.
    conditions: Result<Conditions, Error>,
    pub(super) means_all: bool,
}

/// The fields of the SQL type `_filter`.
#[derive(Debug, Clone, Default, Serialize)]
pub(super) struct Conditions {
    pub(super) ids: Option<Vec<JobId>>,
    queues: Option<Vec<String>>,
    kinds: Option<Vec<String>>,
    group_keys: Option<Vec<String>>,
    sequence_keys: Option<Vec<String>>,
    pub(super) states: Option<Vec<JobState>>,
    // Times have one format, and so sort as their texts do.
    created_since: Option<String>,
    created_before: Option<String>,
    finished_since: Option<String>,
    finished_before: Option<String>,
    payload_contains: Option<Box<RawValue>>,
    error_contains: Option<String>,
    parent_id: Option<JobId>,
    worker_id: Option<i64>,
}

impl JobFilter {
    /// Says that you mean every job. A filter without a condition changes nothing unless it has this.
    pub fn all(mut self) -> Self {
        self.means_all = true;
        self
    }

    /// Jobs with any of these ids, of which there may be 10,000. No ids match no job.
    pub fn ids(self, ids: impl IntoIterator<Item = impl Into<JobId>>) -> Self {
        self.with(|conditions| {
            let known = conditions.ids.get_or_insert_default();
            known.extend(ids.into_iter().take(MOST_IDS + 1).map(Into::into));
            refuse_if(known.len() > MOST_IDS, || format!("it has more ids than the limit of {MOST_IDS}"))
        })
    }

    /// Jobs in this queue.
    pub fn queue(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.with(|conditions| validate::name("queue", &name).and_then(|()| add(&mut conditions.queues, name)))
    }

    /// Jobs that are stored under this kind's name. An alias is a name of its own.
    pub fn kind(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.with(|conditions| validate::name("kind", &name).and_then(|()| add(&mut conditions.kinds, name)))
    }

    /// Jobs of this group. `None` is refused: see [`ungrouped`](Self::ungrouped).
    pub fn group(self, key: impl GroupKey) -> Self {
        self.with(|conditions| {
            let key = key.group_key().unwrap_or_default();
            refuse_if(key.is_empty(), || "the group key is empty: use `.ungrouped()` for jobs without a group".into())?;
            validate::group_key(&key)?;
            add(&mut conditions.group_keys, key)
        })
    }

    /// Jobs without a group.
    pub fn ungrouped(self) -> Self {
        self.with(|conditions| add(&mut conditions.group_keys, String::new()))
    }

    /// Jobs with this sequence key.
    pub fn sequence(self, key: impl GroupKey) -> Self {
        self.with(|conditions| {
            let key = key.group_key().unwrap_or_default();
            refuse_if(key.is_empty(), || "the sequence key is empty".into())?;
            validate::key("sequence", &key)?;
            add(&mut conditions.sequence_keys, key)
        })
    }

    /// The jobs that run on the worker with this [id](crate::WorkerInfo::id).
    pub fn worker(self, id: i64) -> Self {
        self.with(|conditions| refuse_if(conditions.worker_id.replace(id).is_some(), || "it has two workers".into()))
    }

    /// The children of this job.
    pub fn parent(self, id: impl Into<JobId>) -> Self {
        self.with(|conditions| {
            refuse_if(conditions.parent_id.replace(id.into()).is_some(), || "it has two parents".into())
        })
    }

    /// Jobs in this state.
    pub fn state(self, state: JobState) -> Self {
        self.states([state])
    }

    /// Jobs in any of these states. No states match no job.
    pub fn states(self, states: impl IntoIterator<Item = JobState>) -> Self {
        self.with(|conditions| {
            conditions.states.get_or_insert_default();
            states.into_iter().try_for_each(|state| add(&mut conditions.states, state))
        })
    }

    /// Jobs that were enqueued at this time or later.
    pub fn created_since(self, time: impl Into<SystemTime>) -> Self {
        self.with(|conditions| narrow(&mut conditions.created_since, time.into(), Ord::max))
    }

    /// Jobs that were enqueued before this time.
    pub fn created_before(self, time: impl Into<SystemTime>) -> Self {
        self.with(|conditions| narrow(&mut conditions.created_before, time.into(), Ord::min))
    }

    /// Jobs that succeeded, died or were cancelled at this time or later.
    pub fn finished_since(self, time: impl Into<SystemTime>) -> Self {
        self.with(|conditions| narrow(&mut conditions.finished_since, time.into(), Ord::max))
    }

    /// Jobs that succeeded, died or were cancelled before this time.
    pub fn finished_before(self, time: impl Into<SystemTime>) -> Self {
        self.with(|conditions| narrow(&mut conditions.finished_before, time.into(), Ord::min))
    }

    /// Jobs whose payload contains this value, as PostgreSQL's `@>` has it: `{"report": 7}` matches every
    /// payload with that field and value.
    pub fn payload_contains<T: Serialize + ?Sized>(self, part: &T) -> Self {
        self.with(|conditions| {
            let unusable = |fault: String| Error::invalid(format!("the part of a payload {fault}"));
            let part = json::encode(part).map_err(unusable)?;
            let is_empty = matches!(part.as_str(), "null" | "{}" | "[]");
            refuse_if(is_empty, || format!("the part of a payload is {part}, which narrows nothing"))?;
            refuse_if(conditions.payload_contains.is_some(), || "it has two parts of a payload: join them".into())?;
            conditions.payload_contains =
                Some(RawValue::from_string(part).map_err(|fault| unusable(fault.to_string()))?);
            Ok(())
        })
    }

    /// Jobs with a failed attempt whose error has this text in it, in any letter case. No character is special.
    pub fn error_contains(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.with(|conditions| {
            refuse_if(!(1..=MOST_ERROR_BYTES).contains(&text.len()) || text.contains('\0'), || {
                format!("the part of an error must have 1 to {MOST_ERROR_BYTES} bytes, and no NUL character")
            })?;
            refuse_if(conditions.error_contains.replace(text).is_some(), || "it has two parts of an error".into())
        })
    }

    fn with(mut self, change: impl FnOnce(&mut Conditions) -> Result<(), Error>) -> Self {
        self.conditions = self.conditions.and_then(|mut conditions| change(&mut conditions).map(|()| conditions));
        self
    }

    pub(super) fn conditions(&self) -> Result<Conditions, Error> {
        let checked = self.conditions.clone().and_then(|conditions| conditions.validate().map(|()| conditions));
        checked.map_err(|error| error.while_trying("use the filter"))
    }
}

/// Writes the conditions for people, as in `dead, of the group "acme", in any queue`. A filter that covers all groups or
/// all queues says so.
impl fmt::Display for JobFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.conditions {
            Ok(conditions) => write!(f, "{}", conditions.phrases().format(", ")),
            Err(fault) => write!(f, "not valid: {fault}"),
        }
    }
}

impl Conditions {
    fn phrases(&self) -> impl Iterator<Item = String> {
        let named = |what: &str, names: &Option<Vec<String>>| {
            names.as_ref().map(|names| format!("{what} {:?}", names.iter().format(" or ")))
        };
        let timed = |what: &str, time: &Option<String>| time.as_ref().map(|time| format!("{what} {time}"));
        let group = |key: &String| if key.is_empty() { "no group".to_owned() } else { format!("the group {key:?}") };
        let groups = self.group_keys.as_ref().map(|keys| format!("of {}", keys.iter().map(group).format(" or ")));
        [
            self.states
                .as_ref()
                .map(|states| if states.is_empty() { "in no state".to_owned() } else { states.iter().join(" or ") }),
            groups.or_else(|| Some("of any group".to_owned())),
            named("in the queue", &self.queues).or_else(|| Some("in any queue".to_owned())),
            named("of the kind", &self.kinds),
            named("in the sequence", &self.sequence_keys),
            self.ids.as_ref().map(|ids| match ids[..] {
                [id] => format!("with the id {id}"),
                _ => format!("with one of {} ids", ids.len()),
            }),
            self.parent_id.map(|id| format!("children of job {id}")),
            self.worker_id.map(|id| format!("on the worker {id}")),
            timed("enqueued since", &self.created_since),
            timed("enqueued before", &self.created_before),
            timed("finished since", &self.finished_since),
            timed("finished before", &self.finished_before),
            self.payload_contains.as_ref().map(|part| format!("with {part} in the payload")),
            self.error_contains.as_ref().map(|text| format!("with {text:?} in an error")),
        ]
        .into_iter()
        .flatten()
    }

    pub(super) fn of_group(key: &str) -> Self {
        Self { group_keys: Some(vec![key.to_owned()]), ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.to_json().ok() == Self::default().to_json().ok()
    }

    pub(super) fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string(self).map_err(|fault| Error::invalid(format!("the filter is not JSON: {fault}")))
    }

    fn validate(&self) -> Result<(), Error> {
        let spans = [
            ("created", &self.created_since, &self.created_before),
            ("finished", &self.finished_since, &self.finished_before),
        ];
        for (what, since, before) in spans {
            if let (Some(since), Some(before)) = (since, before) {
                refuse_if(since > before, || format!("{what}_since, {since}, is later than {what}_before, {before}"))?;
            }
        }
        let has_finished = self.finished_since.is_some() || self.finished_before.is_some();
        let is_unfinished = self.states.as_ref().is_some_and(|states| !states.iter().any(|state| state.is_finished()));
        refuse_if(has_finished && is_unfinished, || "it asks when jobs finished, but for no finished state".into())
    }
}

fn add<T: PartialEq>(values: &mut Option<Vec<T>>, value: T) -> Result<(), Error> {
    let values = values.get_or_insert_default();
    if !values.contains(&value) {
        values.push(value);
    }
    refuse_if(values.len() > MOST_VALUES, || format!("a condition has more values than the limit of {MOST_VALUES}"))
}

/// No job is older than 1970 or younger than 9999, so a time beyond either means the same as that.
fn narrow(bound: &mut Option<String>, time: SystemTime, tighter: fn(String, String) -> String) -> Result<(), Error> {
    let time = validate::run_at(time.min(SystemTime::UNIX_EPOCH + LAST_SECOND_OF_9999))?;
    *bound = bound.take().into_iter().chain([time]).reduce(tighter);
    Ok(())
}

fn refuse_if(is_faulty: bool, fault: impl FnOnce() -> String) -> Result<(), Error> {
    if is_faulty { Err(Error::invalid(fault())) } else { Ok(()) }
}
