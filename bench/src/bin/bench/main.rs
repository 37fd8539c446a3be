//! Runs Evenkeel and its peers through workloads, in turns, and writes tables and charts. See `bench/README.md`.

mod bout;
mod contestant;
mod database;
mod events;
mod figure;
mod machine;
mod options;
mod plan;
mod progress;
mod report;
mod rig;
mod stats;
mod waiter;
mod workload;
mod workloads;

use std::fs;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;

use crate::{
    contestant::Contestant,
    options::Options,
    plan::Heat,
    progress::Progress,
    report::{Entry, Report, Results},
    rig::Rig,
    workload::Turn,
};

fn main() -> Result<()> {
    let options = Options::parse();
    let heats = plan::plan(&options.workloads, &options.contestants)?;
    if options.list {
        heats.iter().for_each(|heat| println!("{:<24}{}", heat.workload.name, heat.workload.about));
        return Ok(());
    }
    if options.print_contestants {
        plan::contestants(&heats).iter().for_each(|contestant| println!("{contestant}"));
        return Ok(());
    }

    let out = options.out.clone();
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let progress = Progress::new(heats.iter().map(|heat| heat.turns(options.rounds).count()).sum());
    let rig = Rig::start(options, progress, heats.iter().any(|heat| heat.workload.counts_statements))?;
    let mut report = Report::new(machine::describe(&rig, &plan::contestants(&heats))?);
    let outcome = heats.iter().try_for_each(|heat| run(&rig, heat, &mut report));
    rig.progress.finish();
    println!("\n{}\nThe results are in {}", report.markdown(), out.display());
    outcome?;
    ensure!(!report.has_failure_of(Contestant::Evenkeel), "Evenkeel failed a workload: see contestants.log there");
    Ok(())
}

fn run(rig: &Rig, heat: &Heat, report: &mut Report) -> Result<()> {
    let workload = heat.workload;
    let mut results = Results::new(workload);
    for &contestant in &heat.contestants {
        results.entries.insert(contestant, Entry::new(workload.rules_out(contestant)));
    }
    for (round, contestant) in heat.turns(rig.options.rounds) {
        rig.progress.begin(format!("{}, {contestant}, round {round}", workload.name));
        let outcome = (workload.run)(&Turn { rig, workload, contestant });
        // Whatever an interruption cut short is not the contestant's failure.
        rig.waiter.check()?;
        results.entries.get_mut(&contestant).expect("it was entered above").record(outcome);
        rig.progress.advance();
    }
    rig.progress.print(&results.summary());
    report.results.push(results);
    report.write(&rig.options.out)
}
