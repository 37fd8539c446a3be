use std::time::{Duration, SystemTime};

use crate::{Error, Job, Kind, json, options::Options, validate};

/// A job with options of its own, for [`Client::enqueue_many`](crate::Client::enqueue_many).
///
/// Whatever is wrong with it is reported when it is enqueued.
#[derive(Debug, Clone)]
#[must_use]
pub struct NewJob {
    kind: Kind,
    group: Option<String>,
    sequence: Option<String>,
    payload: Result<String, Error>,
    priority: i16,
    start: Start,
    max_attempts: Option<u32>,
    timeout: Option<Duration>,
}

#[derive(Debug, Clone, Copy)]
enum Start {
    Now,
    After(Duration),
    At(SystemTime),
}

/// A valid job, with each value as the database takes it.
pub(super) struct Row {
    pub(super) queue: &'static str,
    pub(super) kind: &'static str,
    pub(super) group_key: String,
    pub(super) payload: String,
    pub(super) priority: Option<String>,
    pub(super) run_at: Option<String>,
    pub(super) delay: Option<String>,
    pub(super) options: Option<String>,
}

impl NewJob {
    /// A job that is ready at once, with its kind's settings.
    pub fn new<J: Job>(job: &J) -> Self {
        Self {
            kind: J::KIND,
            group: job.group(),
            sequence: job.sequence(),
            payload: encode(job),
            priority: J::KIND.priority(),
            start: Start::Now,
            max_attempts: None,
            timeout: None,
        }
    }

    /// Starts the job no sooner than this long from now, by the database's clock.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.start = Start::After(delay);
        self
    }

    /// Starts the job no sooner than this time.
    pub fn run_at(mut self, time: impl Into<SystemTime>) -> Self {
        self.start = Start::At(time.into());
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

    pub(super) fn kind(&self) -> &'static str {
        self.kind.name()
    }

    pub(super) fn into_row(self) -> Result<Row, Error> {
        self.kind.validate()?;
        self.group.as_deref().map(validate::group_key).transpose()?;
        self.sequence.as_deref().map(|key| validate::key("sequence", key)).transpose()?;
        self.max_attempts.map(validate::max_attempts).transpose()?;
        let timeout = self.timeout.map(validate::timeout).transpose()?;
        let (run_at, delay) = match self.start {
            Start::Now => (None, None),
            Start::After(delay) => (None, Some(validate::seconds(delay).to_string())),
            Start::At(time) => (Some(validate::run_at(time)?), None),
        };
        let options = Options {
            max_attempts: self.max_attempts,
            timeout_ms: timeout.map(|timeout| timeout.as_millis() as u64),
            sequence_key: self.sequence,
            ..Options::default()
        };
        Ok(Row {
            queue: self.kind.queue(),
            kind: self.kind.name(),
            group_key: self.group.unwrap_or_default(),
            payload: self.payload?,
            priority: (self.priority != 0).then(|| self.priority.to_string()),
            run_at,
            delay,
            options: options.to_json(),
        })
    }
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        Self::new(&job)
    }
}

pub(crate) fn encode<J: serde::Serialize + serde::de::DeserializeOwned>(job: &J) -> Result<String, Error> {
    let payload = json::encode(job).map_err(|fault| Error::invalid(format!("the payload {fault}")))?;
    // JSON has no NaN or infinity. They are written as null, which the handler could never read.
    if payload.contains("null") {
        json::decode::<J>("payload", &payload)
            .map_err(|fault| Error::invalid(format!("{fault} (NaN and infinity are written as null)")))?;
    }
    Ok(payload)
}
