//! A new job, as flags or a line of JSON describe it. A field here is both a flag and a field of a line.

use evenkeel_core::NewJob;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{key::Key, uses::Uses};
use crate::{
    app::App,
    failure::{Failure, Result},
    guard::{IfNew, known_group, known_queue},
    parse,
};

const DEFAULT_QUEUE: &str = "default";

/// Durations and times stay text until they are applied, so that a line's fault can name its field.
#[derive(Default, clap::Args, Deserialize)]
#[command(about = None, long_about = None)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    #[arg(skip)]
    pub(super) kind: Option<String>,
    /// The job's queue
    #[arg(long, short, default_value = DEFAULT_QUEUE)]
    queue: Option<String>,
    #[arg(skip)]
    #[serde(default, deserialize_with = "even_null")]
    pub(super) payload: Option<Box<RawValue>>,
    /// The job's group. It is never read from the payload
    #[arg(long, short, value_parser = Key::parse, value_name = "KEY", allow_negative_numbers = true)]
    group: Option<Key>,
    /// Run it after the earlier jobs of its group that have this key
    #[arg(long, value_parser = Key::parse, value_name = "KEY")]
    sequence: Option<Key>,
    /// Add it only if no job of its kind and group waits with this key
    #[arg(long, value_parser = Key::parse, value_name = "KEY")]
    unique_key: Option<Key>,
    /// The resources that it uses besides its type's, such as `[{"resource": "tokens", "key": "acme", "cost": 900}]`
    #[arg(long, value_parser = Uses::parse, value_name = "JSON")]
    uses: Option<Uses>,
    /// Put it ahead of its group's jobs of a lower priority
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<i16>,
    /// Start it no sooner than this long after it is enqueued
    #[arg(long, value_parser = duration, value_name = "DURATION")]
    delay: Option<String>,
    // A schedule has no flags for these two times, so those are in `Defaults`.
    #[arg(skip)]
    run_at: Option<String>,
    #[arg(skip)]
    deadline: Option<String>,
    /// Its attempts, in place of its kind's
    #[arg(long, value_name = "ATTEMPTS")]
    max_attempts: Option<u32>,
    /// Its timeout, in place of its kind's
    #[arg(long, value_parser = duration, value_name = "DURATION")]
    timeout: Option<String>,
    /// Accept a queue that has neither jobs nor settings, or a key that looks misspelt
    #[arg(long)]
    #[serde(skip)]
    pub(super) create: bool,
}

impl Options {
    pub(crate) fn job(&self, kind: &str, payload: &str) -> Result<NewJob> {
        self.job_for(self, kind, payload)
    }

    /// A job with these flags, but in the queue and with the uses of `line` if that has any.
    pub(super) fn job_for(&self, line: &Self, kind: &str, payload: &str) -> Result<NewJob> {
        let job = NewJob::from_json(kind, self.queue_for(line), payload);
        self.apply_to(line.uses.as_ref().or(self.uses.as_ref()).into_iter().fold(job, |job, uses| uses.add_to(job)))
    }

    /// Sets those options that are given, over any that the job has.
    pub(super) fn apply_to(&self, mut job: NewJob) -> Result<NewJob> {
        if self.delay.is_some() && self.run_at.is_some() {
            return Err(Failure::usage("it has both \"delay\" and \"run_at\": keep one"));
        }
        job = self.group.iter().fold(job, |job, key| job.group(&key.0));
        job = self.sequence.iter().fold(job, |job, key| job.sequence(&key.0));
        job = self.unique_key.iter().fold(job, |job, key| job.unique_key(&key.0));
        job = self.priority.into_iter().fold(job, NewJob::priority);
        job = self.max_attempts.into_iter().fold(job, NewJob::max_attempts);
        job = field("delay", &self.delay, parse::duration)?.into_iter().fold(job, NewJob::delay);
        job = field("timeout", &self.timeout, parse::duration)?.into_iter().fold(job, NewJob::timeout);
        job = field("run_at", &self.run_at, parse::future)?.into_iter().fold(job, NewJob::run_at);
        job = field("deadline", &self.deadline, parse::future)?.into_iter().fold(job, NewJob::deadline);
        Ok(job)
    }

    pub(super) fn queue_for<'a>(&'a self, line: &'a Self) -> &'a str {
        line.queue.as_deref().or(self.queue.as_deref()).unwrap_or(DEFAULT_QUEUE)
    }

    pub(crate) fn group(&self) -> Option<&str> {
        self.group.as_ref().map(|key| key.0.as_str())
    }

    pub(crate) async fn check_names(&self, app: &App) -> Result {
        let (queue, if_new) = (self.queue_for(self), IfNew::create(self.create));
        known_queue(app, queue, if_new).await?;
        match self.group() {
            Some(group) => known_group(app, Some(queue), group, if_new).await.map(drop),
            None => Ok(()),
        }
    }
}

fn duration(text: &str) -> std::result::Result<String, String> {
    parse::duration(text).map(|_| text.to_owned())
}

fn field<T>(name: &str, text: &Option<String>, parse: fn(&str) -> std::result::Result<T, String>) -> Result<Option<T>> {
    text.as_deref().map(parse).transpose().map_err(|fault| Failure::usage(format!("in {name:?}, {fault}")))
}

/// `null` is a payload, as of a unit struct.
fn even_null<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}
