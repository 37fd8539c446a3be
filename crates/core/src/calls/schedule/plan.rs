//! Working out which ticks of the due schedules get a job. The time is always the database's.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize, de::value::StrDeserializer};

use super::{
    MissedTicks, Overlap, Timing,
    timing::{Columns, out_of_range},
};
use crate::{Error, types::validate};

/// The bounds of one batch.
pub(crate) const MOST_SCHEDULES: usize = 500;
const MOST_JOBS: usize = 1000;
const MOST_JOBS_OF_ONE_SCHEDULE: usize = 100;

/// How long a schedule that cannot be read, or whose job is refused, waits for its next try.
pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(60);

/// How late a tick may be under [`MissedTicks::Skip`].
const GRACE: SignedDuration = SignedDuration::from_secs(60);

/// What `_due_schedules` returns of a schedule. Its values are read one schedule at a time, so that a bad one
/// does not fail the batch.
#[derive(Debug, Deserialize)]
pub(crate) struct Due {
    #[serde(flatten)]
    row: Row,
    #[serde(flatten)]
    timing: Columns,
    missed_ticks: String,
    overlap: String,
    settled_until: String,
    payload_bytes: usize,
}

/// A schedule's row, as it was when it was read.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) group_key: String,
    pub(crate) name: String,
    declared: bool,
    version: String,
}

/// What `_follow_plans` is to do with a schedule.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    #[serde(flatten)]
    pub(crate) row: Row,
    ticks: Vec<String>,
    settled_until: Option<String>,
    due_at: String,
    pub(crate) error: Option<String>,
}

struct Step {
    ticks: Vec<Timestamp>,
    settled_until: Timestamp,
    due_at: Timestamp,
}

/// Plans for as many of the schedules as fit a batch. The rest stay due.
pub(crate) fn plan(schedules: Vec<Due>, now: &str, most_bytes: usize) -> Result<Vec<Plan>, Error> {
    let now: Timestamp = now.parse().map_err(Error::unreadable_reply)?;
    let retry_at = now.checked_add(RETRY_AFTER).map_err(Error::unreadable_reply)?;
    let (mut plans, mut bytes) = (Vec::new(), 0);
    // Those that catch up on many ticks leave room for the others.
    let sharers = schedules.len();
    for due in schedules {
        if bytes >= most_bytes {
            break;
        }
        let room = (most_bytes / due.payload_bytes.max(1)).min(MOST_JOBS) / sharers;
        let plan = match due.step(now, room.clamp(1, MOST_JOBS_OF_ONE_SCHEDULE)) {
            Ok(step) => Plan {
                row: due.row,
                ticks: step.ticks.iter().map(Timestamp::to_string).collect(),
                settled_until: Some(step.settled_until.to_string()),
                due_at: step.due_at.to_string(),
                error: None,
            },
            Err(error) => Plan {
                row: due.row,
                ticks: Vec::new(),
                settled_until: None,
                due_at: retry_at.to_string(),
                error: Some(validate::error_text(&error.while_trying("read it").to_string())),
            },
        };
        bytes += plan.ticks.len() * due.payload_bytes;
        plans.push(plan);
    }
    Ok(plans)
}

impl Due {
    fn step(&self, now: Timestamp, most_ticks: usize) -> Result<Step, Error> {
        let timing = Timing::from_columns(&self.timing)?;
        let mut settled_until = self.settled_until.parse().map_err(out_of_range)?;
        let mut next = timing.next(settled_until)?;
        let mut ticks = Vec::new();
        match (choice(&self.missed_ticks)?, choice(&self.overlap)?) {
            (MissedTicks::All, Overlap::Allow) => {
                while next <= now && ticks.len() < most_ticks {
                    ticks.push(next);
                    (settled_until, next) = (next, timing.next(next)?);
                }
            }
            (missed_ticks, _) if next <= now => {
                settled_until = timing.latest(next, now)?;
                next = timing.next(settled_until)?;
                if missed_ticks != MissedTicks::Skip || now.duration_since(settled_until) < GRACE {
                    ticks.push(settled_until);
                }
            }
            _ => {}
        }
        // A schedule that has more to catch up on goes behind the others that are due.
        Ok(Step { ticks, settled_until, due_at: next.max(now) })
    }
}

fn choice<'a, T: Deserialize<'a>>(name: &'a str) -> Result<T, Error> {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(name))
        .map_err(|fault| Error::invalid(fault.to_string()))
}
