//! The figures of a run.

use std::collections::BTreeMap;

use anyhow::Result;

use super::text::number;
use crate::{
    contestant::Contestant,
    figure::Figure,
    stats::{median, percentile},
    workload::Workload,
};

pub(crate) struct Report {
    pub(super) facts: Vec<String>,
    pub(crate) results: Vec<Results>,
}

impl Report {
    pub(crate) fn new(facts: Vec<String>) -> Self {
        Self { facts, results: Vec::new() }
    }

    pub(crate) fn has_failure_of(&self, contestant: Contestant) -> bool {
        self.results
            .iter()
            .filter_map(|results| results.entries.get(&contestant))
            .any(|entry| !entry.failures.is_empty())
    }

    /// Evenkeel's rate as a multiple of its rate in the workload's baseline, with that one's name.
    pub(super) fn against_baseline(&self, results: &Results) -> Option<(f64, &'static str)> {
        let name = results.workload.baseline?;
        let baseline = self.results.iter().find(|other| other.workload.name == name)?;
        Some((results.median(Contestant::Evenkeel)? / baseline.median(Contestant::Evenkeel)?, name))
    }
}

/// All rounds of one workload.
pub(crate) struct Results {
    pub(super) workload: &'static Workload,
    pub(crate) entries: BTreeMap<Contestant, Entry>,
}

impl Results {
    pub(crate) fn new(workload: &'static Workload) -> Self {
        Self { workload, entries: BTreeMap::new() }
    }

    pub(crate) fn summary(&self) -> String {
        let mut lines = vec![format!("{}: {}", self.workload.name, self.workload.about)];
        for (contestant, entry) in &self.entries {
            let figures = entry.figures.iter().map(|rounds| format!("{} {}", rounds.show(), rounds.label));
            lines.extend(figures.chain(entry.remark()).map(|text| format!("  {contestant:<17}{text}")));
        }
        lines.join("\n")
    }

    /// The label of the workload's first figure.
    pub(super) fn label(&self) -> &'static str {
        self.entries.values().find_map(|entry| entry.figures.first()).map_or("", |rounds| rounds.label)
    }

    pub(super) fn median(&self, contestant: Contestant) -> Option<f64> {
        median(&self.entries.get(&contestant)?.figures.first()?.values)
    }

    /// Evenkeel's figure as a multiple of the best peer's: the highest rate, or the shortest time.
    pub(super) fn against_best_peer(&self) -> Option<f64> {
        let peers = self.entries.keys().filter(|&&contestant| contestant != Contestant::Evenkeel);
        let best = if self.label() == Figure::RATE { f64::max } else { f64::min };
        Some(self.median(Contestant::Evenkeel)? / peers.filter_map(|&peer| self.median(peer)).reduce(best)?)
    }
}

/// How one contestant did in one workload.
pub(crate) struct Entry {
    unable: Option<&'static str>,
    pub(super) figures: Vec<Rounds>,
    failures: Vec<String>,
}

impl Entry {
    pub(crate) fn new(unable: Option<&'static str>) -> Self {
        Self { unable, figures: Vec::new(), failures: Vec::new() }
    }

    pub(crate) fn record(&mut self, round: Result<Vec<Figure>>) {
        match round {
            Ok(figures) => figures.into_iter().for_each(|figure| self.add(figure)),
            Err(error) => self.failures.push(format!("{error:#}")),
        }
    }

    fn add(&mut self, Figure { label, value }: Figure) {
        match self.figures.iter_mut().find(|rounds| rounds.label == label) {
            Some(rounds) => rounds.values.push(value),
            None => self.figures.push(Rounds { label, values: vec![value] }),
        }
    }

    /// Why a figure is missing, or rests on fewer rounds.
    pub(super) fn remark(&self) -> Option<String> {
        let failed = self.failures.first().map(|reason| match self.failures.len() {
            1 => format!("failed once: {reason}"),
            times => format!("failed {times} times: {reason}"),
        });
        failed.or(self.unable.map(|reason| format!("cannot: {reason}")))
    }
}

pub(super) struct Rounds {
    pub(super) label: &'static str,
    values: Vec<f64>,
}

impl Rounds {
    pub(super) fn show(&self) -> String {
        let [least, median, most] =
            [0.0, 0.5, 1.0].map(|share| percentile(&self.values, share).map(number).unwrap_or_default());
        if least == most { median } else { format!("{median} ({least} to {most})") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads;

    fn results(name: &str, label: &'static str, rounds: &[&[f64]]) -> Results {
        let mut results = Results::new(workloads::ALL.iter().find(|workload| workload.name == name).unwrap());
        for (contestant, values) in Contestant::ALL.into_iter().zip(rounds) {
            let mut entry = Entry::new(None);
            values.iter().for_each(|&value| entry.record(Ok(vec![Figure::new(label, value)])));
            results.entries.insert(contestant, entry);
        }
        results
    }

    #[test]
    fn the_best_peer_has_the_highest_rate_or_the_shortest_time() {
        let rounds: [&[f64]; 3] = [&[9.0, 8.0, 1.0], &[4.0], &[2.0]];
        assert_eq!(results("drain", Figure::RATE, &rounds).against_best_peer(), Some(2.0));
        assert_eq!(results("latency", "ms", &rounds).against_best_peer(), Some(4.0));
        assert_eq!(results("drain", Figure::RATE, &[&[8.0], &[]]).against_best_peer(), None);
    }

    #[test]
    fn a_ratio_is_to_the_baseline_of_the_same_run() {
        let report = Report { facts: Vec::new(), results: vec![results("hot", Figure::RATE, &[&[800.0]])] };
        assert_eq!(report.against_baseline(&results("crowd", Figure::RATE, &[&[200.0]])), Some((0.25, "hot")));
        assert_eq!(report.against_baseline(&results("whale", Figure::RATE, &[&[200.0]])), None);
    }

    #[test]
    fn a_ratio_stands_only_beside_the_figure_that_it_is_of() {
        let mut throttled = results("controls-throttled", Figure::RATE, &[&[]]);
        let figures = vec![Figure::new(Figure::RATE, 500.0), Figure::new("jobs in the first second", 50.0)];
        throttled.entries.get_mut(&Contestant::Evenkeel).unwrap().record(Ok(figures));
        let report =
            Report { facts: Vec::new(), results: vec![results("tenants", Figure::RATE, &[&[1000.0]]), throttled] };
        assert_eq!(report.markdown().matches("0.50 × `tenants`").count(), 1);
    }

    #[test]
    fn a_failed_round_is_shown_beside_the_others() {
        let mut drain = results("drain", Figure::RATE, &[&[1000.0, 3000.0]]);
        drain.entries.get_mut(&Contestant::Evenkeel).unwrap().record(Err(anyhow::anyhow!("it broke")));
        let report = Report { facts: Vec::new(), results: vec![drain] };
        assert!(report.markdown().contains("| 2,000 (1,000 to 3,000); failed once: it broke |"));
        assert!(report.has_failure_of(Contestant::Evenkeel));
    }
}
