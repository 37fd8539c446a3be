use std::{
    borrow::Cow,
    time::{Duration, SystemTime},
};

use super::payload;
use crate::{
    Error, GroupKey, Job, JobId, Kind, Unique, Use,
    types::{
        claimed::Claimed,
        options::Options,
        row::Row,
        time, uses,
        validate::{self, MOST_PREREQUISITES},
    },
};

/// A job with options of its own, for [`Client::enqueue_many`](crate::Client::enqueue_many).
///
/// Whatever is wrong with it is reported when it is enqueued.
///
/// Its options are those of [`Enqueue`](crate::Enqueue), and its [`group`](Self::group).
///
/// ```no_run
/// # use std::time::*;
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// let urgent = NewJob::new(&export).priority(5);
/// let later = NewJob::new(&export).delay(Duration::from_secs(60)).max_attempts(1);
/// later.validate()?;
/// client.enqueue_many([urgent, later]).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct NewJob {
    kind: Cow<'static, str>,
    queue: Cow<'static, str>,
    declared: Option<&'static Kind>,
    group: Option<String>,
    sequence: Option<String>,
    unique_key: Option<String>,
    /// Whether a key was taken away, which a worker would otherwise give back.
    keys_are_final: bool,
    /// In place of the kind's.
    unique: Option<Unique>,
    uses: Vec<Use>,
    payload: Result<String, Error>,
    priority: i16,
    start: Option<Time>,
    deadline: Option<Time>,
    max_attempts: Option<u32>,
    timeout: Option<Duration>,
    /// Boxed, because few jobs have any.
    relatives: Option<Box<Relatives>>,
}

/// The jobs that a job waits for, and the one that waits for it.
#[derive(Debug, Clone, Default)]
struct Relatives {
    after: Vec<JobId>,
    after_finished: Vec<JobId>,
    parent: Option<JobId>,
    parent_deadline: Option<SystemTime>,
}

#[derive(Debug, Clone, Copy)]
enum Time {
    After(Duration),
    At(SystemTime),
}

impl NewJob {
    /// A job that is ready at once, with its kind's settings.
    pub fn new<J: Job>(job: &J) -> Self {
        let kind: &'static Kind = const { &J::KIND };
        Self {
            declared: Some(kind),
            group: job.group(),
            sequence: job.sequence(),
            unique_key: job.unique_key(),
            uses: job.uses(),
            priority: kind.priority(),
            deadline: kind.deadline().map(Time::After),
            ..Self::plain(kind.name().into(), kind.queue().into(), payload::encode(job))
        }
    }

    /// A job whose kind and queue are known only at run time. The payload is JSON, and is stored as it is written, so
    /// no number is rounded.
    ///
    /// Like a job from SQL, it gets its attempts and timeout from the worker that claims it, and from its handler's
    /// type the group, the other keys and the uses that you do not give it.
    ///
    /// ```no_run
    /// # use evenkeel_core::{Client, Error, NewJob};
    /// # async fn example(client: Client) -> Result<(), Error> {
    /// let job = NewJob::from_json("export", "exports", r#"{"tenant": "acme", "report": 7}"#).group("acme");
    /// client.enqueue_many([job]).await?;
    /// # Ok(()) }
    /// ```
    pub fn from_json(kind: impl Into<String>, queue: impl Into<String>, payload: &str) -> Self {
        Self::plain(Cow::Owned(kind.into()), Cow::Owned(queue.into()), payload::check(payload))
    }

    fn plain(kind: Cow<'static, str>, queue: Cow<'static, str>, payload: Result<String, Error>) -> Self {
        Self {
            kind,
            queue,
            declared: None,
            group: None,
            sequence: None,
            unique_key: None,
            keys_are_final: false,
            unique: None,
            uses: Vec::new(),
            payload,
            priority: 0,
            start: None,
            deadline: None,
            max_attempts: None,
            timeout: None,
            relatives: None,
        }
    }

    /// Puts the job in this group, or with `None` in none, whatever its payload says.
    pub fn group(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.group, &key);
        self
    }

    /// Runs the job after the earlier jobs of its queue and group that have this key, and not beside any of them.
    pub fn sequence(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.sequence, &key);
        self
    }

    /// Adds the job only if no other of its kind and group holds this key.
    pub fn unique_key(mut self, key: impl GroupKey) -> Self {
        self.keys_are_final |= replace_key(&mut self.unique_key, &key);
        self
    }

    /// Holds the job's unique key, which it must have, by another rule than its kind's.
    pub fn unique(mut self, unique: Unique) -> Self {
        self.unique = Some(unique);
        self
    }

    /// Has the job use a resource, besides those that its type names. The costs of one resource and key add up.
    pub fn uses(mut self, used: Use) -> Self {
        self.uses.push(used);
        self
    }

    /// Starts the job no sooner than this long from now, by the database's clock. Replaces an earlier `run_at`.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.start = Some(Time::After(delay));
        self
    }

    /// Starts the job no sooner than this time. Replaces an earlier `delay`.
    pub fn run_at(mut self, time: impl Into<SystemTime>) -> Self {
        self.start = Some(Time::At(time.into()));
        self
    }

    /// Starts the job only when all of these jobs have succeeded. Until then it is suspended, and if one of them dies or is
    /// cancelled or deleted, it is dead. A job may wait for 10,000 others, and an id that no job has is refused.
    pub fn after(mut self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.relatives
            .get_or_insert_default()
            .after
            .extend(ids.into_iter().take(MOST_PREREQUISITES + 1).map(Into::into));
        self
    }

    /// As [`after`](Self::after), however those jobs end.
    pub fn after_finished(mut self, ids: impl IntoIterator<Item: Into<JobId>>) -> Self {
        self.relatives
            .get_or_insert_default()
            .after_finished
            .extend(ids.into_iter().take(MOST_PREREQUISITES + 1).map(Into::into));
        self
    }

    /// Starts no attempt after this time, by the database's clock. A job that is waiting then is dead.
    /// A job has one deadline: the last that is given.
    pub fn deadline(mut self, time: impl Into<SystemTime>) -> Self {
        self.deadline = Some(Time::At(time.into()));
        self
    }

    /// Sets the [`deadline`](Self::deadline) to this long after the job is first due.
    pub fn deadline_after(mut self, wait: Duration) -> Self {
        self.deadline = Some(Time::After(wait));
        self
    }

    /// Puts the job ahead of its group's jobs of a lower priority. Other groups are not affected.
    pub fn priority(mut self, priority: i16) -> Self {
        self.priority = priority;
        self
    }

    /// Gives this job another number of attempts than its kind has.
    pub fn max_attempts(mut self, max_attempts: u32) -> Self {
        self.max_attempts = Some(max_attempts);
        self
    }

    /// Gives this job another timeout than its kind has.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Says now what enqueueing this job would refuse it for, as when each of many comes from a line of a file.
    pub fn validate(&self) -> Result<(), Error> {
        self.clone().into_row(&Options::default()).map(drop)
    }

    pub(super) fn kind(&self) -> Cow<'static, str> {
        self.kind.clone()
    }

    /// Gives the job what a child inherits.
    pub(crate) fn child_of(mut self, parent: &Claimed) -> Self {
        if !self.keys_are_final {
            self.group = self.group.or_else(|| parent.group.clone());
        }
        let deadline = parent.options.as_ref().and_then(|options| options.deadline.as_deref());
        let relatives = self.relatives.get_or_insert_default();
        relatives.parent = Some(parent.id);
        relatives.parent_deadline = deadline.and_then(|time| time::parse(time).ok());
        self
    }

    pub(crate) fn has_prerequisites(&self) -> bool {
        self.relatives.as_ref().is_some_and(|relatives| relatives.after.len() + relatives.after_finished.len() > 0)
    }

    pub(crate) fn may_wait_for_others(&self) -> bool {
        self.has_prerequisites() || self.sequence.is_some() || self.unique_key.is_some()
    }

    pub(crate) fn has_fixed_deadline(&self) -> bool {
        matches!(self.deadline, Some(Time::At(_)))
    }

    pub(crate) fn into_row(self, inherited: &Options) -> Result<Row, Error> {
        match self.declared {
            Some(kind) => kind.validate()?,
            None => validate::name("kind", &self.kind).and(validate::name("queue", &self.queue))?,
        }
        self.group.as_deref().map(validate::group_key).transpose()?;
        let options = self.options(inherited)?;
        let is_held_back = options.debounce_ms.is_some() || self.has_prerequisites();
        let (run_at, delay) = match self.start {
            None => (None, None),
            Some(Time::After(delay)) => (None, Some(validate::seconds(delay).to_string())),
            Some(Time::At(time)) => (Some(validate::run_at(time)?), None),
        };
        Ok(Row {
            queue: self.queue,
            kind: self.kind,
            group_key: self.group.unwrap_or_default(),
            payload: self.payload?,
            priority: (self.priority != 0).then(|| self.priority.to_string()),
            run_at,
            delay,
            options: options.to_json(),
            unique_key: self.unique_key,
            is_held_back,
            id: None,
        })
    }

    fn options(&self, inherited: &Options) -> Result<Options, Error> {
        self.max_attempts.map(validate::max_attempts).transpose()?;
        let mut options = Options {
            max_attempts: self.max_attempts,
            timeout_ms: self.timeout.map(|timeout| validate::milliseconds("the timeout", timeout)).transpose()?,
            keys_are_final: self.keys_are_final && self.declared.is_some(),
            uses: uses::stored(self.uses.clone())?,
            ..inherited.clone()
        };
        if let Some(key) = &self.sequence {
            options.set_sequence_key(key.clone())?;
        }
        match self.deadline {
            None => {}
            Some(Time::After(wait)) => options.deadline_ms = Some(validate::milliseconds("the deadline", wait)?),
            Some(Time::At(time)) => options.deadline = Some(validate::time("the deadline", time)?),
        }
        if let Some(Relatives { after, after_finished, parent, parent_deadline }) = self.relatives.as_deref().cloned() {
            if after.len() + after_finished.len() > MOST_PREREQUISITES {
                return Err(Error::invalid(format!(
                    "the job has more prerequisites than the limit of {MOST_PREREQUISITES}"
                )));
            }
            (options.after, options.after_finished, options.parent) = (after, after_finished, parent);
            if let Some(time) =
                parent_deadline.filter(|&time| !matches!(self.deadline, Some(Time::At(own)) if own < time))
            {
                options.deadline = Some(validate::time("the deadline", time)?);
            }
        }
        if let Some(key) = &self.unique_key {
            options.set_unique_key(key.clone(), self.unique, self.declared)?;
        } else if self.unique.is_some() {
            return Err(Error::invalid("`.unique(..)` needs a key: call `.unique_key(..)` too"));
        }
        Ok(options)
    }
}

/// Returns whether there was a key, and is none now.
fn replace_key(slot: &mut Option<String>, key: &impl GroupKey) -> bool {
    std::mem::replace(slot, key.group_key()).is_some() && slot.is_none()
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        Self::new(&job)
    }
}
