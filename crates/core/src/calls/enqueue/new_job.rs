use std::{
    borrow::Cow,
    time::{Duration, SystemTime},
};

use super::payload;
use crate::{
    Error, Job, Kind, Unique, Use,
    types::{claimed::Claimed, options::Options, row::Row, time, uses, validate},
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
    pub(super) group: Option<String>,
    pub(super) sequence: Option<String>,
    pub(super) unique_key: Option<String>,
    /// Whether a key was taken away, which a worker would otherwise give back.
    pub(super) keys_are_final: bool,
    /// In place of the kind's.
    pub(super) unique: Option<Unique>,
    pub(super) uses: Vec<Use>,
    payload: Result<String, Error>,
    pub(super) priority: i16,
    pub(super) start: Option<Time>,
    pub(super) deadline: Option<Time>,
    parent_deadline: Option<SystemTime>,
    /// The options that are stored as they were set. Boxed, because few jobs have any.
    own: Option<Box<Options>>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Time {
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
            parent_deadline: None,
            own: None,
        }
    }

    pub(super) fn own(&mut self) -> &mut Options {
        self.own.get_or_insert_default()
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
        self.parent_deadline = deadline.and_then(|time| time::parse(time).ok());
        self.own().parent = Some(parent.id);
        self
    }

    pub(crate) fn has_prerequisites(&self) -> bool {
        self.own.as_ref().is_some_and(|own| own.prerequisites() > 0)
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
        self.own.as_deref().map(Options::validate).transpose()?;
        let mut options = self.own.as_deref().unwrap_or(inherited).clone();
        #[cfg(feature = "opentelemetry")]
        if self.own.is_some() {
            options.trace.clone_from(&inherited.trace);
        }
        options.keys_are_final = self.keys_are_final && self.declared.is_some();
        options.uses = uses::stored(self.uses.clone())?;
        if let Some(key) = &self.sequence {
            options.set_sequence_key(key.clone())?;
        }
        match self.deadline {
            None => {}
            Some(Time::After(wait)) => options.deadline_ms = Some(validate::milliseconds("the deadline", wait)?),
            Some(Time::At(time)) => options.deadline = Some(validate::time("the deadline", time)?),
        }
        if let Some(time) = self.parent_deadline
            && !matches!(self.deadline, Some(Time::At(own)) if own < time)
        {
            options.deadline = Some(validate::time("the deadline", time)?);
        }
        if let Some(key) = &self.unique_key {
            options.set_unique_key(key.clone(), self.unique, self.declared)?;
        } else if self.unique.is_some() {
            return Err(Error::invalid("`.unique(..)` needs a key: call `.unique_key(..)` too"));
        }
        Ok(options)
    }
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        Self::new(&job)
    }
}
