//! What the handlers recorded, and whether every limit held.

use std::time::Duration;

use anyhow::{bail, ensure};

use crate::ledger::Ledger;

pub(crate) fn table(ledger: &Ledger) -> String {
    let row = |tenant: &str, peaks: &str, median: &str, longest: &str, share: &str| {
        format!("  {tenant:<10}{peaks:<22}{median:>12}{longest:>15}{share:>16}\n")
    };
    let mut table = "\nAs the handlers themselves recorded it:\n\n".to_owned();
    table += &row("tenant", "peak of its limit", "median wait", "longest wait", "share of time");
    for tenant in &ledger.tenants {
        let peaks: Vec<_> = tenant.peaks.iter().map(|(limit, peak)| format!("{peak} of {limit}")).collect();
        let share = percent(ledger.share_of_time(tenant));
        table += &row(tenant.name, &peaks.join(", then "), &median(&tenant.waits), &time(tenant.waits.last()), &share);
    }
    table
}

/// An error if a limit was broken, or if a tenant was never served.
pub(crate) fn verdict(ledger: &Ledger) -> anyhow::Result<String> {
    for tenant in &ledger.tenants {
        if let Some((limit, peak)) = tenant.peaks.iter().find(|(limit, peak)| peak > limit) {
            bail!("{} ran {peak} handlers at once, and its limit was {limit}", tenant.name);
        }
        ensure!(tenant.done > 0, "no job of {} was done", tenant.name);
    }
    let mut waits: Vec<_> = ledger.small_tenants().iter().flat_map(|tenant| tenant.waits.iter().copied()).collect();
    waits.sort();
    Ok(format!(
        "\nEvery limit held. The small tenants' {} jobs waited {} at the median and\n\
         {} at most, beside the {} that {} still has waiting.\n\
         While slots were scarce, it had {} of their time, and the long jobs of {} had {}.",
        waits.len(),
        median(&waits),
        time(waits.last()),
        count(ledger.flooder().backlog()),
        ledger.flooder().name,
        percent(ledger.share_of_time(ledger.flooder())),
        ledger.lingerer().name,
        percent(ledger.share_of_time(ledger.lingerer())),
    ))
}

pub(crate) fn median(sorted: &[Duration]) -> String {
    time(sorted.get(sorted.len() / 2))
}

pub(crate) fn count(jobs: usize) -> String {
    if jobs < 1000 { jobs.to_string() } else { format!("{},{:03}", count(jobs / 1000), jobs % 1000) }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn time(wait: Option<&Duration>) -> String {
    match wait {
        None => "-".to_owned(),
        Some(wait) if wait.as_secs() == 0 => format!("{} ms", wait.as_millis()),
        Some(wait) => format!("{:.1} s", wait.as_secs_f64()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::{
        journal::Entry,
        story::{DECLARED_LIMIT, FLOODER, LINGERER, RAISED_LIMIT, SCARCITY, SMALL_TENANTS},
    };

    fn run_at_once(ledger: &mut Ledger, tenant: &str, handlers: usize) {
        for _ in 0..handlers {
            ledger.enter(Entry::Started { tenant: tenant.into(), pid: 1, waited: Duration::ZERO }, Instant::now());
        }
        for _ in 0..handlers {
            ledger.enter(Entry::Finished { tenant: tenant.into(), pid: 1 }, Instant::now());
        }
    }

    fn verdict_on_peaks(before_raise: usize, after_raise: usize) -> Result<(), String> {
        let mut ledger = Ledger::default();
        SMALL_TENANTS.iter().chain([&LINGERER]).for_each(|tenant| run_at_once(&mut ledger, tenant, 1));
        run_at_once(&mut ledger, FLOODER, before_raise);
        ledger.enter(Entry::Raised { tenant: FLOODER.into(), limit: RAISED_LIMIT }, Instant::now());
        run_at_once(&mut ledger, FLOODER, after_raise);
        verdict(&ledger).map(drop).map_err(|error| error.to_string())
    }

    #[test]
    fn each_peak_is_judged_by_the_limit_of_its_time() {
        assert_eq!(verdict_on_peaks(DECLARED_LIMIT, RAISED_LIMIT), Ok(()));
        assert!(verdict_on_peaks(DECLARED_LIMIT + 1, 1).unwrap_err().ends_with("its limit was 2"));
        assert!(verdict_on_peaks(1, RAISED_LIMIT + 1).unwrap_err().ends_with("its limit was 8"));
    }

    #[test]
    fn only_time_in_which_slots_are_scarce_counts_for_a_share() {
        let (mut ledger, began) = (Ledger::default(), Instant::now());
        let start = |tenant: &str| Entry::Started { tenant: tenant.into(), pid: 1, waited: Duration::ZERO };
        ledger.enter(start(FLOODER), began);
        ledger.enter(Entry::Enqueued { tenant: LINGERER.into(), jobs: 1 }, began + SCARCITY);
        ledger.enter(start(LINGERER), began + SCARCITY * 5 / 3);
        ledger.enter(Entry::Finished { tenant: LINGERER.into(), pid: 1 }, began + SCARCITY * 9);
        assert_eq!(percent(ledger.share_of_time(ledger.lingerer())), "25%");
    }

    #[test]
    fn a_tenant_that_was_never_served_fails_the_demo() {
        assert_eq!(verdict_on_peaks(0, 0), Err("no job of megacorp was done".to_owned()));
    }
}
