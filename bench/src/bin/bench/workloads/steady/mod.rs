//! Producers and a worker together for a long time, then under a held snapshot, then without it again.

mod report;
mod sample;

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use self::sample::{Phase, Sample, Waits};
use crate::{
    bout::{Bout, PATIENCE},
    events::{Backlog, What},
    figure::Figure,
    workload::Turn,
};

const CONNECTIONS: usize = 8;
const SLOTS: usize = 256;

pub(super) fn run(turn: &Turn) -> Result<Vec<Figure>> {
    let options = &turn.rig.options;
    let highest = highest_rate(turn)?;
    let rate = (highest / 2.0).round().max(1.0);
    turn.rig.progress.print(&format!("steady: {highest:.0} jobs/s flat out, so running at {rate}"));

    let mut run = Run::start(turn, rate as usize)?;
    run.sample_for(Phase::Steady, options.span(options.steady.steady_for), |_| false)?;
    // The first half is left out: the tables are still growing to their level.
    let usual = Waits::of(&run.samples[run.samples.len() / 2..]).context("no job started in the steady phase")?;

    let snapshot = run.bout.hold_snapshot()?;
    let held_from = run.samples.len();
    run.sample_for(Phase::Snapshot, options.span(options.steady.snapshot_for), |_| false)?;
    let held = sample::rows(&run.samples[held_from..]).last().expect("a phase has a sample").to_vec();
    drop(snapshot);

    let released = run.began.elapsed();
    let is_back = |sample: &Sample| sample.waits().is_some_and(|waits| waits.is_back_to(&usual));
    let recovered = run.sample_for(Phase::Recovery, options.span(options.steady.recover_within), is_back)?;
    let recovery = if recovered { "s to recover" } else { "s without recovering" };

    let mut figures = vec![
        Figure::new("jobs/s flat out", highest),
        Figure::new("jobs/s offered", rate),
        Figure::new("ms of median wait, steady", usual.median),
        Figure::new("ms of p99 wait, steady", usual.p99),
        Figure::new("jobs/s started, end of the snapshot", sample::rate(&held, |sample| sample.wait_ms.len())),
    ];
    if let Some(waits) = Waits::of(&held) {
        figures.push(Figure::new("ms of median wait, end of the snapshot", waits.median));
        figures.push(Figure::new("ms of p99 wait, end of the snapshot", waits.p99));
    }
    figures.push(Figure::new(recovery, (run.sampled - released).as_secs_f64()));
    Ok(figures)
}

/// What gets through when the producers never pause.
fn highest_rate(turn: &Turn) -> Result<f64> {
    let options = &turn.rig.options;
    let mut run = Run::start(turn, 0)?;
    turn.rig.waiter.sleep(options.span(options.steady.calibrate_for))?;
    let sample = run.sample(Phase::Steady)?;
    ensure!(!sample.wait_ms.is_empty(), "no job started while the producers ran flat out");
    Ok(sample::rate(&[sample], |sample| sample.queued.min(sample.wait_ms.len())))
}

struct Run<'a> {
    turn: &'a Turn<'a>,
    bout: Bout<'a>,
    backlog: Backlog,
    began: Instant,
    /// When the last sample was taken, counted from `began`.
    sampled: Duration,
    samples: Vec<Sample>,
}

impl<'a> Run<'a> {
    fn start(turn: &'a Turn, rate: usize) -> Result<Self> {
        let options = &turn.rig.options;
        let mut bout = Bout::new(turn)?;
        bout.load([])?;
        bout.subject("retain", &[SLOTS, options.span(options.steady.retention).as_millis() as usize])?;
        bout.await_idle_workers(1)?;
        bout.subject("produce", &[CONNECTIONS, rate])?;
        let mut backlog = Backlog::default();
        backlog.waits(&bout.require(What::Started, 1, PATIENCE)?);
        Ok(Self { turn, bout, backlog, began: Instant::now(), sampled: Duration::ZERO, samples: Vec::new() })
    }

    /// Samples for `span`, or until a sample `is_last`. Says whether one was.
    fn sample_for(&mut self, phase: Phase, span: Duration, is_last: impl Fn(&Sample) -> bool) -> Result<bool> {
        let rig = self.turn.rig;
        let every = rig.options.span(rig.options.steady.sample_every);
        let (first, samples) = (self.samples.len(), span.div_duration_f64(every).round().max(1.0) as usize);
        for taken in 1..=samples {
            let due = every * (self.samples.len() + 1) as u32;
            rig.waiter.sleep(due.saturating_sub(self.began.elapsed()))?;
            let sample = self.sample(phase)?;
            let ends_early = is_last(&sample);
            self.samples.push(sample);
            if ends_early || taken == samples || taken % sample::IN_A_ROW == 0 {
                let row = sample::rows(&self.samples[first..]).last().expect("a sample was just taken");
                rig.progress.print(&report::line(row));
                report::write(&self.samples, &rig.options.out)?;
            }
            if ends_early {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn sample(&mut self, phase: Phase) -> Result<Sample> {
        let (from, to) = (self.sampled, self.began.elapsed());
        self.sampled = to;
        let events = self.bout.events()?;
        let queued = events.iter().filter(|event| event.what == What::Queued).count();
        let wait_ms = self.backlog.waits(&events);
        let tables = self.bout.database.rows(
            "select relname::text, pg_total_relation_size(oid) / 1e6::float8 from pg_class
             where relnamespace = 'evenkeel'::regnamespace and relkind = 'r'",
            &[],
        )?;
        let megabytes = tables.iter().map(|table| (table.get(0), table.get(1))).collect();
        Ok(Sample::new(phase, from..to, queued, wait_ms, self.backlog.len(), megabytes))
    }
}
