use std::time::Duration;

use askama::Template;
use evenkeel_core::Rollup;
use evenkeel_duration::rounded;

use crate::text;

/// A bar for each rollup, as inline SVG. The last is drawn faintly, since its span is under way.
#[derive(Template)]
#[template(path = "parts/chart.html")]
pub(crate) struct Chart {
    title: &'static str,
    class: &'static str,
    summary: String,
    peak: String,
    span: String,
    bars: Vec<Bar>,
}

struct Bar {
    percent: u64,
    hint: String,
}

impl Chart {
    pub(crate) fn all(rollups: &[Rollup], step: Duration) -> [Self; 5] {
        let per = if step.as_secs() == 60 { "min".to_owned() } else { rounded(step) };
        let is_exact = rollups.iter().all(|rollup| rollup.backlog().is_exact());
        let rate = |count| format!("{} / {per}", text::number(count));
        let total = |value: fn(&Rollup) -> u64| rollups.iter().map(value).sum();
        let arrived = |rollup: &Rollup| rollup.arrived().get();
        let backlog = |rollup: &Rollup| rollup.backlog().get();
        let wait = |rollup: &Rollup| rollup.longest_wait().as_millis() as u64;
        let jobs = |jobs| text::count(jobs, is_exact);
        let time = |millis| rounded(Duration::from_millis(millis));
        let latest = |value: fn(&Rollup) -> u64| rollups.last().map(value).unwrap_or_default();

        let chart = |title, class, summary, value: fn(&Rollup) -> u64, show: &dyn Fn(u64) -> String| {
            let peak = rollups.iter().map(value).max().unwrap_or_default();
            let bars = rollups.iter().map(|rollup| Bar {
                percent: value(rollup).saturating_mul(100).div_ceil(peak.max(1)),
                hint: format!("{} at {}", show(value(rollup)), text::absolute(rollup.starts_at())),
            });
            let span = rounded(step * rollups.len() as u32);
            Self { title, class, summary, peak: show(peak), span, bars: bars.collect() }
        };
        let [succeeded, failed] = [Rollup::succeeded, Rollup::failed].map(|value| text::number(total(value)));
        [
            chart("Arrivals", "quiet", format!("{} arrived", jobs(total(arrived))), arrived, &rate),
            chart("Throughput", "busy", format!("{succeeded} succeeded"), Rollup::succeeded, &rate),
            chart("Failures", "bad", format!("{failed} failed"), Rollup::failed, &rate),
            chart("Backlog", "warning", format!("{} now", jobs(latest(backlog))), backlog, &jobs),
            chart("Longest wait", "warning", format!("{} now", time(latest(wait))), wait, &time),
        ]
    }
}
