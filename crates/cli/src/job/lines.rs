//! Jobs from JSON Lines, one line in memory at a time.

use std::io::{BufRead, Read};

use evenkeel_core::NewJob;
use serde_json::value::RawValue;

use super::{Options, defaults::Defaults};
use crate::{
    failure::{Failure, Result},
    guard::{FileGroups, IfNew, unknown_queue},
    output::Progress,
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

    fn job(&mut self, line: &Options) -> Result<NewJob> {
        let kind = line.kind.as_ref().or(self.kind);
        let kind = kind.ok_or_else(|| Failure::usage("it has no \"kind\", and none is given as an argument"))?;
        let job = self.defaults.job(line, kind, line.payload.as_deref().map_or("{}", RawValue::get))?;
        job.validate()?;
        let Some(known) = &self.known_queues else { return Ok(job) };
        let queue = self.defaults.options.queue_for(line);
        if known.binary_search_by_key(&queue, String::as_str).is_err() {
            return Err(unknown_queue(queue, known, IfNew::Offer));
        }
        if let Some(key) = line.group().or(self.defaults.options.group()) {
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

fn parse_line(text: &str) -> Result<Options> {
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
