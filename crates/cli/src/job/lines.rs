//! Jobs from JSON Lines, one line in memory at a time.

use std::io::{BufRead, Read};

use evenkeel_core::NewJob;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{defaults::Defaults, key::Key, uses::Uses};
use crate::{
    failure::{Failure, Result},
    guard::{FileGroups, IfNew, unknown_queue},
    output::Progress,
    parse,
};

/// Room for the largest payload, and all else.
const LONGEST_LINE: u64 = 2 * 1024 * 1024;

pub(super) struct Lines<'a, R> {
    input: R,
    kind: Option<&'a String>,
    defaults: &'a Defaults,
    /// In byte order. `None` if any queue and any group will do.
    known_queues: Option<Vec<String>>,
    groups: FileGroups,
    progress: Progress,
    lines_read: u64,
    bytes_read: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    kind: Option<String>,
    queue: Option<String>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    payload: Option<&'a RawValue>,
    group: Option<Key>,
    sequence: Option<Key>,
    unique_key: Option<Key>,
    uses: Option<Uses>,
    priority: Option<i16>,
    delay: Option<String>,
    run_at: Option<String>,
    deadline: Option<String>,
    max_attempts: Option<u32>,
    timeout: Option<String>,
}

impl<'a, R: BufRead> Lines<'a, R> {
    pub(super) fn new(
        input: R,
        kind: Option<&'a String>,
        defaults: &'a Defaults,
        known_queues: Option<Vec<String>>,
        progress: Progress,
    ) -> Self {
        Self {
            input,
            kind,
            defaults,
            known_queues,
            groups: FileGroups::default(),
            progress,
            lines_read: 0,
            bytes_read: 0,
        }
    }

    /// The groups that are still to be checked.
    pub(super) fn into_groups(self) -> FileGroups {
        self.groups
    }

    fn read(&mut self) -> Result<Option<NewJob>> {
        loop {
            let mut bytes = Vec::new();
            self.lines_read += 1;
            let read = self.input.by_ref().take(LONGEST_LINE + 1).read_until(b'\n', &mut bytes);
            let length = read.map_err(|fault| Failure::usage(format!("cannot read it: {fault}")))? as u64;
            self.bytes_read += length;
            self.progress.reach(self.bytes_read);
            if length == 0 {
                return Ok(None);
            } else if length > LONGEST_LINE {
                return Err(Failure::usage("it is longer than the limit of 2 MiB: put each job on a line of its own"));
            }
            let text = str::from_utf8(&bytes).map_err(|_| Failure::usage("it is not UTF-8: convert the input"))?;
            // Files that were joined have a byte order mark on later lines too.
            let text = text.trim_start_matches('\u{feff}').trim_end();
            if !text.is_empty() {
                return self.job(&parse_line(text)?).map(Some);
            }
        }
    }

    fn job(&mut self, line: &Line<'_>) -> Result<NewJob> {
        let kind = line.kind.as_ref().or(self.kind);
        let kind = kind.ok_or_else(|| Failure::usage("it has no \"kind\", and none is given as an argument"))?;
        let queue = line.queue.as_ref().unwrap_or(&self.defaults.options.queue);
        if line.delay.is_some() && line.run_at.is_some() {
            return Err(Failure::usage("it has both \"delay\" and \"run_at\": keep one"));
        }

        let mut job = self.defaults.job(queue, kind, line.payload.map_or("{}", RawValue::get), line.uses.as_ref());
        job = line.group.iter().fold(job, |job, key| job.group(&key.0));
        job = line.sequence.iter().fold(job, |job, key| job.sequence(&key.0));
        job = line.unique_key.iter().fold(job, |job, key| job.unique_key(&key.0));
        job = line.priority.into_iter().fold(job, NewJob::priority);
        job = line.max_attempts.into_iter().fold(job, NewJob::max_attempts);
        job = field("delay", &line.delay, parse::duration)?.into_iter().fold(job, NewJob::delay);
        job = field("timeout", &line.timeout, parse::duration)?.into_iter().fold(job, NewJob::timeout);
        job = field("run_at", &line.run_at, parse::future)?.into_iter().fold(job, NewJob::run_at);
        job = field("deadline", &line.deadline, parse::future)?.into_iter().fold(job, NewJob::deadline);
        job.validate()?;
        let Some(known) = &self.known_queues else { return Ok(job) };
        if known.binary_search(queue).is_err() {
            return Err(unknown_queue(queue, known, IfNew::Offer));
        }
        if let Some(key) = line.group.as_ref().map(|key| &key.0).or(self.defaults.options.group.as_ref()) {
            self.groups.add(queue, key, self.lines_read);
        }
        Ok(job)
    }
}

impl<R: BufRead> Iterator for Lines<'_, R> {
    type Item = Result<NewJob>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|fault| fault.on_line(self.lines_read)).transpose()
    }
}

fn parse_line(text: &str) -> Result<Line<'_>> {
    if !text.trim_start().starts_with('{') {
        return Err(Failure::usage(
            "it is not a JSON object: put one on each line, as `jq -c '.[]'` does with an array",
        ));
    }
    // The parser takes each line for line 1.
    serde_json::from_str(text).map_err(|fault| {
        let fault = fault.to_string().replace(" at line 1 column ", " at column ");
        let advice = ": put each job on a line of its own, which ends with LF or CRLF";
        Failure::usage(if fault.starts_with("trailing characters") { fault + advice } else { fault })
    })
}

fn field<T>(name: &str, text: &Option<String>, parse: fn(&str) -> std::result::Result<T, String>) -> Result<Option<T>> {
    text.as_deref().map(parse).transpose().map_err(|fault| Failure::usage(format!("in {name:?}, {fault}")))
}

/// `null` is a payload, as of a unit struct.
fn even_null<'de, D: Deserializer<'de>>(field: D) -> std::result::Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}
