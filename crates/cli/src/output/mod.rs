//! Answers go to standard output. Notes, questions, progress and errors go to standard error.

pub(crate) mod json;
mod progress;
mod stderr;
mod table;
pub(crate) mod text;

use std::{
    cell::Cell,
    io::{self, Write},
};

pub(crate) use progress::Progress;
use serde::Serialize;
pub(crate) use stderr::{report_failure, report_misuse, to_stderr, without_passwords};
pub(crate) use table::{Details, Table};

use crate::failure::{Exit, Failure, Result};

pub(crate) struct Output {
    is_json: bool,
    is_closed: Cell<bool>,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, is_closed: Cell::new(false) }
    }

    /// Whether the reader has gone. That is no failure, and does not change the exit code.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    /// Writes text that is known to be harmless.
    pub(crate) fn write(&self, text: &str) -> Result {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed.set(true),
            Err(error) => return Err(unwritten(error)),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Writes one value on one line.
    pub(crate) fn json(&self, value: &impl Serialize) -> Result {
        self.write(&(text::harmless_json(&serde_json::to_string(value).map_err(unwritten)?) + "\n"))
    }

    /// Answers with the value, or for people with the sentence.
    pub(crate) fn say(&self, value: &impl Serialize, sentence: impl AsRef<str>) -> Result {
        self.show(value, text::line(sentence.as_ref()))
    }

    /// Answers with the value, or for people with a table or other harmless text.
    pub(crate) fn show(&self, value: &impl Serialize, page: impl ToString) -> Result {
        if self.is_json { self.json(value) } else { self.write(&page.to_string()) }
    }

    /// Tells a person something that is not part of the answer.
    pub(crate) fn note(&self, sentence: impl AsRef<str>) {
        if !self.is_json && !self.is_closed() {
            to_stderr(text::line(&without_passwords(sentence.as_ref())).trim_end());
        }
    }
}

fn unwritten(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Exit::Failed, format!("cannot write the answer: {cause}"))
}
