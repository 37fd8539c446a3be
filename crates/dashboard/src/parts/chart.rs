use std::time::Duration;

use askama::Template;
use evenkeel_core::Rollup;
use evenkeel_duration::rounded;

use crate::text;

/// A bar for each rollup, as inline SVG.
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
    /// Throughput, failures and waiting time.
    pub(crate) fn all(rollups: &[Rollup], step: Duration) -> [Self; 3] {
        let per = if step.as_secs() == 60 { "min".to_owned() } else { rounded(step) };
        let count = |count| format!("{} / {per}", text::number(count));
        let total = |value: fn(&Rollup) -> u64| text::number(rollups.iter().map(value).sum());
        let longest = rollups.iter().map(Rollup::longest_wait).max().unwrap_or_default();

        let chart = |title, class, summary, value: fn(&Rollup) -> u64, show: &dyn Fn(u64) -> String| {
            let peak = rollups.iter().map(value).max().unwrap_or_default();
            let bars = rollups.iter().map(|rollup| Bar {
                percent: value(rollup).saturating_mul(100).div_ceil(peak.max(1)),
                hint: format!("{} at {}", show(value(rollup)), text::absolute(rollup.starts_at())),
            });
            let span = rounded(step * rollups.len() as u32);
            Self { title, class, summary, peak: show(peak), span, bars: bars.collect() }
        };
        [
            chart("Throughput", "busy", format!("{} succeeded", total(Rollup::succeeded)), Rollup::succeeded, &count),
            chart("Failures", "bad", format!("{} failed", total(Rollup::failed)), Rollup::failed, &count),
            chart(
                "Mean wait",
                "warning",
                format!("longest {}", rounded(longest)),
                |rollup| rollup.mean_wait().as_millis() as u64,
                &|millis| rounded(Duration::from_millis(millis)),
            ),
        ]
    }
}
