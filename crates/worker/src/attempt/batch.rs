//! One call of a handler for a leader and its riders.

use std::{collections::HashSet, iter::once, time::Duration};

use evenkeel_core::engine::{Ending, Report};
use futures::future::join_all;
use tracing::Instrument;

use super::{
    Reports, Runner,
    ending::{panicked, timed_out},
};
use crate::{Context, StopReason, call::Handled};

impl Runner {
    pub(super) async fn observe_batch(&self) -> Reports {
        let mut jobs: Vec<_> = once(self).chain(&self.riders).collect();
        jobs.sort_by_key(|job| job.attempt.job.id);
        let (members, left_out) = examine_all(jobs);

        let (mut reports, mut ended) = (Vec::new(), Vec::new());
        for (job, ending) in left_out {
            match ending {
                Ending::Failed { .. } => ended.push((job, ending, Duration::ZERO)),
                unstarted => reports.push(job.report(unstarted, Duration::ZERO)),
            }
        }
        let sharers = i32::try_from(members.len().max(1)).unwrap_or(i32::MAX);
        if let Some(first) = members.first() {
            members.iter().for_each(|job| job.record_start());
            self.metrics().record_batch();
            let ctx = Context::of_batch(first.context(), members.iter().map(|job| job.context()).collect());
            let timeout = members.iter().filter_map(|job| job.timeout()).min();
            let (handled, ran) = self.call_handler(ctx.clone(), timeout).instrument(first.span()).await;
            let endings = match members[..] {
                [only] => vec![only.ending(handled.map(|handled| handled.map(|all| ctx.outcomes(all).swap_remove(0))))],
                _ => first.span().in_scope(|| endings(&members, handled, &ctx, timeout)),
            };
            ended.extend(members.into_iter().zip(endings).map(|(job, ending)| (job, ending, ran)));
        }
        // Side by side, so that jobs which a transaction has completed share their inquiries.
        let concluded =
            join_all(ended.into_iter().map(|(job, ending, ran)| job.conclude(ending, ran, job.span()))).await;
        reports.extend(concluded.into_iter().map(|report| Report { sharers, ..report }));

        let leader = reports.iter().position(|report| report.id == self.attempt.job.id).unwrap_or_default();
        Reports { leader: reports.swap_remove(leader), riders: reports }
    }
}

/// Returns the jobs that the handler gets, and the endings of the others.
fn examine_all(jobs: Vec<&Runner>) -> (Vec<&Runner>, Vec<(&Runner, Ending)>) {
    let (mut members, mut left_out, mut broken_sequences) = (Vec::new(), Vec::new(), HashSet::new());
    for job in jobs {
        let sequence = job.attempt.job.options.as_ref().and_then(|options| options.sequence_key.as_ref());
        let is_behind = sequence.is_some_and(|key| broken_sequences.contains(key));
        match if is_behind { Some(Ending::Interrupted) } else { job.examine() } {
            None => members.push(job),
            Some(ending) => {
                broken_sequences.extend(sequence);
                left_out.push((job, ending));
            }
        }
    }
    (members, left_out)
}

fn endings(members: &[&Runner], handled: Handled, ctx: &Context, timeout: Option<Duration>) -> Vec<Ending> {
    let error = match handled {
        Ok(Ok(of_call)) => {
            return members
                .iter()
                .zip(ctx.outcomes(of_call))
                .map(|(job, outcome)| job.ending(Ok(Ok(outcome))))
                .collect();
        }
        Ok(Err(StopReason::TimedOut)) => timed_out(timeout),
        Ok(Err(_)) => return vec![Ending::Interrupted; members.len()],
        Err(panic) => panicked(&*panic),
    };
    let jobs = members.len();
    tracing::warn!(jobs, error, "the batch failed, and each of its jobs will run by itself");
    vec![Ending::batch_failed(&format!("in a batch of {jobs} jobs: {error}")); jobs]
}
