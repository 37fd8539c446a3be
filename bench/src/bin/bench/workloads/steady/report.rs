//! The steady workload's own files: a table by the minute, every sample, and a chart.

use std::{fs, path::Path};

use anyhow::Result;

use super::sample::{self, Phase, Sample, Waits};
use crate::report::{
    lines::{self, Panel, Series},
    text::{number, table},
};

/// Tables that stay below this many megabytes are only in the CSV file.
const WORTH_SHOWING: f64 = 0.2;
const COLUMNS: [&str; 7] = ["second", "phase", "in/s", "out/s", "median wait, ms", "p99 wait, ms", "backlog"];

pub(super) fn line(row: &[Sample]) -> String {
    let total = number(row[row.len() - 1].megabytes.values().sum());
    let cells = COLUMNS.iter().zip(cells(row, &[], number)).map(|(column, cell)| format!("{column}: {cell}"));
    format!("  {}; MB: {total}", cells.collect::<Vec<_>>().join("; "))
}

pub(super) fn write(samples: &[Sample], out: &Path) -> Result<()> {
    let all: Vec<&str> = samples[0].megabytes.keys().map(String::as_str).collect();
    let is_large = |table: &&str| samples.iter().any(|sample| sample.megabytes[*table] >= WORTH_SHOWING);
    let large: Vec<&str> = all.iter().copied().filter(is_large).collect();

    let markdown = table(header(&large), sample::rows(samples).map(|row| cells(row, &large, number)));
    let about = "A wait runs from the enqueue call to the handler. Sizes include indexes.";
    fs::write(out.join("steady.md"), format!("# Steady state\n\n{about}\n\n{markdown}\n![Chart](steady.svg)\n"))?;

    let mut csv = header(&all).iter().map(|name| name.replace(',', "")).collect::<Vec<_>>().join(",") + "\n";
    for sample in samples.chunks(1) {
        csv += &(cells(sample, &all, |value| format!("{value:.2}")).join(",") + "\n");
    }
    fs::write(out.join("steady.csv"), csv)?;
    Ok(fs::write(out.join("steady.svg"), chart(samples, &large))?)
}

fn header(tables: &[&str]) -> Vec<String> {
    COLUMNS.map(String::from).into_iter().chain(tables.iter().map(|table| format!("{table}, MB"))).collect()
}

fn cells(row: &[Sample], tables: &[&str], show: fn(f64) -> String) -> Vec<String> {
    let last = &row[row.len() - 1];
    let (median, p99) = Waits::of(row).map(|waits| (show(waits.median), show(waits.p99))).unwrap_or_default();
    let mut cells = vec![
        last.during.end.as_secs().to_string(),
        last.phase.name().to_owned(),
        show(sample::rate(row, |sample| sample.queued)),
        show(sample::rate(row, |sample| sample.wait_ms.len())),
        median,
        p99,
        last.backlog.to_string(),
    ];
    cells.extend(tables.iter().map(|table| show(last.megabytes[*table])));
    cells
}

fn chart(samples: &[Sample], tables: &[&str]) -> String {
    let minute = |sample: &Sample| sample.during.end.as_secs_f64() / 60.0;
    let series = |name: &str, value: &dyn Fn(&[Sample]) -> Option<f64>| Series {
        name: name.to_owned(),
        points: samples.chunks(1).filter_map(|one| Some((minute(&one[0]), value(one)?))).collect(),
    };
    let rates = vec![
        series("in", &|one| Some(sample::rate(one, |sample| sample.queued))),
        series("out", &|one| Some(sample::rate(one, |sample| sample.wait_ms.len()))),
    ];
    let waits =
        vec![series("median", &|one| Some(Waits::of(one)?.median)), series("p99", &|one| Some(Waits::of(one)?.p99))];
    let backlog = vec![series("waiting", &|one| Some(one[0].backlog as f64))];
    let sizes = tables.iter().map(|table| series(table, &|one| Some(one[0].megabytes[*table]))).collect();
    let panels = [
        Panel { title: "Jobs a second", logarithmic: false, series: rates },
        Panel { title: "Waiting time, ms", logarithmic: true, series: waits },
        Panel { title: "Backlog, jobs", logarithmic: false, series: backlog },
        Panel { title: "Tables with their indexes, MB", logarithmic: false, series: sizes },
    ];
    let held: Vec<_> = samples.iter().filter(|sample| sample.phase == Phase::Snapshot).collect();
    let held = held.first().zip(held.last()).map(|(first, last)| first.during.start.as_secs_f64() / 60.0..minute(last));
    lines::draw("Steady state", &panels, "minutes", held.map(|held| ("snapshot held", held)))
}
