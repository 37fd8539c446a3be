//! The ids of the jobs that a question is about, as a field of its form.
//!
//! They travel with the answer, so whichever process gets it changes the jobs that were counted. Each run of
//! consecutive ids is written as its distance from the run before, and its length unless that is 1: 5, 6, 7 and 20
//! are `5-3.12`.

use evenkeel_core::JobId;

use crate::fault::Fault;

pub(crate) const MOST_JOBS: usize = 5_000_000;
/// Keeps the form under the megabyte that many proxies allow.
const MOST_RUNS: usize = 100_000;

/// Writes as many of the ids as fit, which rise or fall, and says how many that is.
pub(crate) fn write(ids: &[JobId]) -> (String, usize) {
    let runs = ids.chunk_by(|a, b| i64::from(*a).abs_diff((*b).into()) == 1).take(MOST_RUNS);
    let mut runs: Vec<_> = runs.map(|run| (i64::from(run[0].min(run[run.len() - 1])), run.len())).collect();
    runs.sort_unstable();
    let (mut parts, mut end, mut jobs) = (Vec::new(), 0, 0);
    for (first, length) in runs {
        parts.push(if length == 1 { (first - end).to_string() } else { format!("{}-{length}", first - end) });
        end = first.saturating_add_unsigned(length as u64);
        jobs += length;
    }
    (parts.join("."), jobs)
}

pub(super) fn read(field: &str) -> Result<Vec<JobId>, Fault> {
    try_read(field).ok_or_else(|| Fault::invalid("the form's list of jobs is damaged: ask again"))
}

fn try_read(field: &str) -> Option<Vec<JobId>> {
    let (mut ids, mut end) = (Vec::new(), 0_i64);
    for part in field.split('.') {
        let (distance, length) = part.split_once('-').unwrap_or((part, "1"));
        let length = length.parse::<usize>().ok().filter(|length| *length <= MOST_JOBS - ids.len())?;
        let first = end.checked_add_unsigned(distance.parse().ok()?)?;
        end = first.checked_add_unsigned(length as u64)?;
        ids.extend((first..end).map(JobId::from));
    }
    Some(ids)
}
