use askama::Template;
use evenkeel_core::{Explanation, Reason};

use super::Cell;
use crate::text;

/// Why a job has not finished, or why a group's jobs do not run.
#[derive(Template)]
#[template(path = "parts/why.html")]
pub(crate) struct Why {
    title: &'static str,
    tone: &'static str,
    /// Each with the jobs that it names.
    reasons: Vec<(String, Vec<Cell>)>,
}

impl Why {
    pub(crate) fn of_job(explanation: &Explanation) -> Option<Self> {
        match explanation.reasons() {
            [Reason::Finished { .. }, ..] => None,
            reasons @ [Reason::Running { .. }, ..] => Some(Self::new("It has started", "busy", reasons)),
            reasons => Some(Self::new("Why it waits", "warning", reasons)),
        }
    }

    pub(crate) fn of_group(explanation: &Explanation) -> Self {
        let (failing, of_next) = match explanation.reasons() {
            all @ [Reason::GroupFailing { .. }, ..] => all.split_at(1),
            all => all.split_at(0),
        };
        let mut why = match failing {
            [] => Self::new("Why its jobs wait", "warning", failing),
            _ => Self::new("Its jobs are failing", "bad", failing),
        };
        if !of_next.is_empty() {
            why.reasons.push(("This is what its next job waits for.".to_owned(), vec![Cell::job(explanation.job())]));
            why.reasons.extend(of_next.iter().map(describe));
        }
        why
    }

    fn new(title: &'static str, tone: &'static str, reasons: &[Reason]) -> Self {
        Self { title, tone, reasons: reasons.iter().map(describe).collect() }
    }
}

fn describe(reason: &Reason) -> (String, Vec<Cell>) {
    let named = match reason {
        Reason::Behind { job, .. } | Reason::ResourceReserved { job, .. } | Reason::GroupFailing { job, .. } => {
            std::slice::from_ref(job)
        }
        Reason::GroupAtLimit { holders, .. }
        | Reason::QueueAtLimit { holders, .. }
        | Reason::ResourceAtLimit { holders, .. } => &holders[..],
        Reason::AwaitingChildren { jobs, .. } | Reason::AwaitingPrerequisites { jobs, .. } => &jobs[..],
        _ => &[],
    };
    (text::visible(&text::shorten(&reason.to_string(), 1000)), named.iter().copied().map(Cell::job).collect())
}
