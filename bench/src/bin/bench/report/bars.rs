//! The chart of a run: bars for each main workload, and for each of Evenkeel's ratios to itself.

use super::{
    Report, Results,
    svg::{Svg, colour},
    text::number,
};
use crate::{contestant::Contestant, figure::Figure};

const MARGIN: f64 = 16.0;
const BARS_BEGIN: f64 = 150.0;
const LONGEST_BAR: f64 = 490.0;
const ROW: f64 = 19.0;

struct Bar {
    name: String,
    contestant: Contestant,
    value: Option<f64>,
    caption: String,
}

/// Nothing, if no workload has a figure to compare.
pub(super) fn draw(report: &Report) -> Option<String> {
    let main = report.results.iter().filter(|results| results.workload.has_peers());
    let mut groups: Vec<_> =
        main.map(|results| (results.workload.name, results.workload.about, contestants(results))).collect();
    let ratios = ratios(report);
    if !ratios.is_empty() {
        groups.push(("Evenkeel against itself", "its rate as a multiple of that in the plain case", ratios));
    }

    let (mut svg, mut y) = (Svg::default(), 0.0);
    for (title, about, bars) in &groups {
        y += 1.5 * ROW;
        svg.text((MARGIN, y), "start", "title", title);
        svg.text((BARS_BEGIN.max(MARGIN + 8.0 * title.len() as f64), y), "start", "faint", about);
        // Each group has a scale of its own, from zero.
        let longest = bars.iter().filter_map(|bar| bar.value).fold(f64::MIN_POSITIVE, f64::max);
        for bar in bars {
            y += ROW;
            let length = bar.value.map_or(0.0, |value| (value / longest * LONGEST_BAR).max(1.0));
            svg.text((BARS_BEGIN - 8.0, y), "end", "", &bar.name);
            svg.rect((BARS_BEGIN, y - 12.0), (length, 15.0), &format!("mark {}", colour(bar.contestant as usize)));
            svg.text((BARS_BEGIN + length + 6.0, y), "start", "", &bar.caption);
        }
    }
    (!groups.is_empty()).then(|| svg.finish("Benchmark results", y + ROW))
}

fn contestants(results: &Results) -> Vec<Bar> {
    let label = results.label();
    let hint = if label == Figure::RATE { "" } else { ", less is better" };
    let bars = results.entries.iter().map(|(&contestant, entry)| {
        let value = results.median(contestant);
        let caption = value.map(|value| format!("{} {label}{hint}", number(value))).or_else(|| entry.remark());
        Bar { name: contestant.to_string(), contestant, value, caption: caption.unwrap_or_default() }
    });
    bars.collect()
}

fn ratios(report: &Report) -> Vec<Bar> {
    let bars = report.results.iter().filter_map(|results| {
        let (ratio, baseline) = report.against_baseline(results)?;
        let (name, caption) = (results.workload.name.to_owned(), format!("{ratio:.2} × {baseline}"));
        Some(Bar { name, contestant: Contestant::Evenkeel, value: Some(ratio), caption })
    });
    bars.collect()
}
