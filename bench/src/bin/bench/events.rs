//! Follows the log that producers and handlers write.

use std::{collections::HashMap, fs::File, io::Read, path::Path, time::Duration};

use anyhow::{Context as _, Result};

use crate::stats::milliseconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum What {
    Queued,
    Started,
    Ended,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Event {
    pub(crate) what: What,
    pub(crate) job: usize,
    pub(crate) at: Duration,
}

impl Event {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let what = match fields.next()? {
            "Q" => What::Queued,
            "S" => What::Started,
            "E" | "X" => What::Ended,
            _ => return None,
        };
        let job = fields.next()?.parse().ok()?;
        Some(Self { what, job, at: Duration::from_nanos(fields.nth(1)?.parse().ok()?) })
    }
}

pub(crate) struct Tail {
    file: File,
    unread: String,
}

impl Tail {
    pub(crate) fn create(path: &Path) -> Result<Self> {
        File::create(path)?;
        Ok(Self { file: File::open(path)?, unread: String::new() })
    }

    /// The events since the last call.
    pub(crate) fn read(&mut self) -> Result<Vec<Event>> {
        self.file.read_to_string(&mut self.unread)?;
        let whole_lines = self.unread.rfind('\n').map_or(0, |end| end + 1);
        let text = self.unread.drain(..whole_lines);
        let parse = |line| Event::parse(line).with_context(|| format!("{line:?} is not an event"));
        text.as_str().lines().map(parse).collect()
    }
}

/// The jobs that were queued and have not started.
#[derive(Default)]
pub(crate) struct Backlog(HashMap<usize, Duration>);

impl Backlog {
    /// Takes in events, and gives the milliseconds that each job among them waited for its first start.
    pub(crate) fn waits(&mut self, events: &[Event]) -> Vec<f64> {
        let mut waits = Vec::new();
        for event in events {
            match event.what {
                What::Queued => _ = self.0.insert(event.job, event.at),
                What::Started => waits.extend(self.0.remove(&event.job).map(|queued| milliseconds(event.at - queued))),
                What::Ended => {}
            }
        }
        waits
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

/// The most handlers that ran at once.
pub(crate) fn peak_running(events: &[Event]) -> usize {
    let running = events.iter().scan(0_usize, |running, event| {
        match event.what {
            What::Started => *running += 1,
            What::Ended => *running = running.saturating_sub(1),
            What::Queued => {}
        }
        Some(*running)
    });
    running.max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn events(lines: &[&str]) -> Vec<Event> {
        lines.iter().map(|line| Event::parse(line).unwrap()).collect()
    }

    #[test]
    fn half_a_line_waits_for_its_rest() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut tail = Tail::create(file.path()).unwrap();
        file.write_all(b"Q 7 acme 1000 1\nS 7 acme 20").unwrap();
        assert_eq!(tail.read().unwrap(), [Event { what: What::Queued, job: 7, at: Duration::from_micros(1) }]);
        file.write_all(b"00 2\n").unwrap();
        assert_eq!(tail.read().unwrap(), [Event { what: What::Started, job: 7, at: Duration::from_micros(2) }]);
    }

    #[test]
    fn a_wait_spans_samples_and_counts_once() {
        let mut backlog = Backlog::default();
        assert!(backlog.waits(&events(&["Q 1 - 0 1", "Q 2 - 0 1"])).is_empty());
        assert_eq!(backlog.waits(&events(&["S 1 - 500000000 2", "S 1 - 900000000 2"])), [500.0]);
        assert_eq!(backlog.len(), 1);
    }

    #[test]
    fn the_peak_leaves_out_handlers_that_have_ended() {
        assert_eq!(peak_running(&events(&["S 1 - 1 1", "S 2 - 2 1", "E 1 - 3 1", "S 3 - 4 1", "X 2 - 5 1"])), 2);
    }
}
