//! Reasons in words.

use std::{fmt, time::SystemTime};

use itertools::Itertools;

use super::{DelayCause, LimitSource, Reason};
use crate::{JobId, JobState};

const MOST_JOBS_NAMED: usize = 5;

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished { state: JobState::Dead, at } => write!(f, "It died at {}.", time(at)),
            Self::Finished { state: JobState::Cancelled, at } => write!(f, "It was cancelled at {}.", time(at)),
            Self::Finished { state, at } => write!(f, "It {state} at {}.", time(at)),
            Self::Running { since, worker, is_lapsed, is_stopping, .. } => {
                match worker {
                    Some(worker) => write!(f, "It has been running on the worker {worker:?} since {}", time(since))?,
                    None => write!(f, "It was fetched at {}", time(since))?,
                }
                f.write_str(match (is_lapsed, is_stopping) {
                    (true, _) => ", but the lease has run out, and it waits to be rescued.",
                    (false, true) => ", and has been told to stop.",
                    (false, false) => ".",
                })
            }
            Self::Sleeping { name, until } => write!(f, "It sleeps in {name:?} until {}.", time(until)),
            Self::AwaitingSignal { name, until } => {
                write!(f, "It waits for the signal {name:?} until {}.", time(until))
            }
            Self::AwaitingChildren { name, total, unfinished, jobs } => {
                let jobs = listed(*unfinished, jobs).map(|jobs| format!(": {jobs}")).unwrap_or_default();
                write!(f, "It waits for {unfinished} of its {total} children in {name:?}{jobs}.")
            }
            Self::AwaitingPrerequisites { total, unfinished, jobs } => {
                let jobs = listed(*unfinished, jobs).map(|jobs| format!(": {jobs}")).unwrap_or_default();
                write!(f, "It waits for {unfinished} of the {total} jobs that it runs after{jobs}.")
            }
            Self::PastDeadline { deadline } => {
                write!(f, "Its deadline passed at {}, so it will not start.", time(deadline))
            }
            Self::NotDue { until, cause: DelayCause::Backoff } => {
                write!(f, "It has failed, and is retried at {}.", time(until))
            }
            Self::NotDue { until, cause: DelayCause::Snooze } => {
                write!(f, "Its handler has snoozed it until {}.", time(until))
            }
            Self::NotDue { until, .. } => write!(f, "It is not due until {}.", time(until)),
            Self::Suspect { rescues } => write!(
                f,
                "It was rescued {rescues} times, so it may be what crashes workers, and each runs one such job at a time."
            ),
            Self::GroupHeld { name, since } => {
                write!(f, "Its group has been held as {name:?} in every queue since {}.", time(since))
            }
            Self::QueuePaused => f.write_str("Its queue is paused."),
            Self::GroupPaused => f.write_str("Its group is paused."),
            Self::QueueUnserved { queue } => write!(f, "No live worker serves its queue {queue:?}."),
            Self::KindUnserved { kind } => write!(f, "No live worker of its queue serves its kind {kind:?}."),
            Self::Behind { job, state, sequence } => {
                let operator = " and holds up the rest until it is retried, cancelled or deleted";
                let rest = if *state == JobState::Dead { operator } else { "" };
                write!(f, "In its sequence {sequence:?} it is behind job {job}, which is {state}{rest}.")
            }
            Self::Gathering { until } => write!(f, "Its batch waits for more jobs until {}.", time(until)),
            Self::GroupSnoozed { until } => write!(f, "Its group is snoozed until {}.", time(until)),
            Self::GroupAtLimit { limit, source, tier, running, holders } => {
                let (source, holders) = (origin(*source, tier.as_deref()), with_running(*running, holders));
                write!(f, "Its group is at its limit of {limit} ({source}){holders}.")
            }
            Self::QueueAtLimit { limit, source, running, holders } => {
                let (source, holders) = (origin(*source, None), with_running(*running, holders));
                write!(f, "Its queue is at its cap of {limit} ({source}){holders}.")
            }
            Self::GroupThrottled { until, rate, source, tier } => {
                let source = origin(*source, tier.as_deref());
                write!(f, "Its group has used up its rate of {rate} ({source}) until {}.", time(until))
            }
            Self::QueueThrottled { until, rate, source } => {
                write!(f, "Its queue has used up its rate of {rate} ({}) until {}.", origin(*source, None), time(until))
            }
            Self::ResourceUndefined { resource } => {
                write!(f, "It uses the resource {resource:?}, which no worker has declared and nobody has set.")
            }
            Self::CostTooHigh { resource, key, cost, most, is_burst } => {
                let (key, bound) = (key_of(resource, key), if *is_burst { "burst" } else { "limit" });
                write!(f, "{key} has a {bound} of {most}, which its cost of {cost} can never fit.")
            }
            Self::ResourcePaused { resource, is_whole: true, .. } => write!(f, "Its resource {resource:?} is paused."),
            Self::ResourcePaused { resource, key, .. } => write!(f, "{} is paused.", key_of(resource, key)),
            Self::ResourceSnoozed { resource, key, until } => {
                write!(f, "{} is snoozed until {}.", key_of(resource, key), time(until))
            }
            Self::ResourceAtLimit { resource, key, cost, limit, source, tier, in_use, holders } => {
                let (key, source) = (key_of(resource, key), origin(*source, tier.as_deref()));
                write!(f, "{key} has {in_use} of its limit of {limit} in use ({source}), and it needs {cost}.")?;
                holders.first().map_or(Ok(()), |oldest| write!(f, " The oldest holder is job {oldest}."))
            }
            Self::ResourceThrottled { resource, key, cost, until, rate, source, tier } => {
                let (key, source) = (key_of(resource, key), origin(*source, tier.as_deref()));
                write!(f, "{key} has less than {cost} left of its rate of {rate} ({source}) until {}.", time(until))
            }
            Self::ResourceReserved { resource, key, job } => {
                write!(f, "{} is kept for job {job}, which is ahead in its line.", key_of(resource, key))
            }
            Self::AwaitingSlot { workers, slots, running } => {
                let serve = if *workers == 1 { "worker serves" } else { "workers serve" };
                write!(
                    f,
                    "It waits for its turn and a slot: {workers} {serve} its kind, with {running} of {slots} slots in use."
                )
            }
            Self::InLine { ahead: 1, .. } => f.write_str("1 job of its group is ahead of it."),
            Self::InLine { ahead, is_exact } => {
                write!(f, "{}{ahead} jobs of its group are ahead of it.", at_least(*is_exact))
            }
            Self::GroupFailing { jobs, is_exact, job, until, error } => {
                let (at_least, fail) = (at_least(*is_exact), if *jobs == 1 { "job is" } else { "jobs are" });
                let error = error.lines().next().unwrap_or_default();
                write!(
                    f,
                    "{at_least}{jobs} {fail} failing. The next retry is of job {job}, at {}. Its error: {error}",
                    time(until)
                )
            }
            Self::Other { name } => write!(f, "A later release of Evenkeel can explain the reason {name:?}."),
        }
    }
}

fn time(time: &SystemTime) -> impl fmt::Display + use<> {
    humantime::format_rfc3339_seconds(*time)
}

fn at_least(is_exact: bool) -> &'static str {
    if is_exact { "" } else { "At least " }
}

fn key_of(resource: &str, key: &str) -> String {
    format!("Its key {key:?} of the resource {resource:?}")
}

fn origin(source: LimitSource, tier: Option<&str>) -> String {
    let tier = tier.unwrap_or_default();
    match source {
        LimitSource::Group => "set for the group".to_owned(),
        LimitSource::Tier => format!("set for the tier {tier:?}"),
        LimitSource::DeclaredTier => format!("declared for the tier {tier:?}"),
        LimitSource::Queue => "set for the queue".to_owned(),
        LimitSource::DeclaredQueue => "declared for the queue".to_owned(),
        LimitSource::Key => "set for the key".to_owned(),
        LimitSource::Resource => "set for the resource".to_owned(),
        LimitSource::DeclaredResource => "declared for the resource".to_owned(),
        LimitSource::Default => "the default".to_owned(),
    }
}

fn with_running(running: u32, holders: &[JobId]) -> String {
    listed(running, holders).map(|jobs| format!(", with {jobs} running")).unwrap_or_default()
}

/// Names some of `all` jobs, if there are any.
fn listed(all: u32, some: &[JobId]) -> Option<String> {
    let mut names: Vec<_> = some.iter().take(MOST_JOBS_NAMED).map(JobId::to_string).collect();
    let unnamed = (all as usize).saturating_sub(names.len());
    if unnamed > 0 {
        names.push(format!("{unnamed} more"));
    }
    match names.as_slice() {
        [] => None,
        [only] => Some(format!("job {only}")),
        [first @ .., last] => Some(format!("jobs {} and {last}", first.iter().format(", "))),
    }
}
