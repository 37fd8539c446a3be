//! The hardware and the versions behind a run's figures.

use std::{collections::BTreeSet, fs, process::Command, thread, time::SystemTime};

use anyhow::{Context as _, Result};

use crate::{
    contestant::{self, Contestant},
    rig::{Rig, SETTINGS},
};

/// One line for each fact.
pub(crate) fn describe(rig: &Rig, contestants: &BTreeSet<Contestant>) -> Result<Vec<String>> {
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let cores = thread::available_parallelism()?;
    let memory = bytes("/proc/meminfo", "MemTotal")? / 1024_f64.powi(3);
    let system = output(Command::new("uname").arg("-sr"));
    let server: String = rig.observer.value("show server_version", &[])?;
    let settings = SETTINGS.map(|(name, value)| format!("`{name}={value}`")).join(", ");

    let mut facts = vec![
        format!("Date: {}", humantime::format_rfc3339_seconds(SystemTime::now())),
        format!("Machine: {processor}, {cores} cores and {memory:.0} GiB shared by server and workers, {system}"),
        format!("PostgreSQL {server}: {settings}"),
    ];
    facts.extend(contestants.iter().map(|contestant| {
        let detail = match contestant {
            Contestant::Evenkeel => {
                let commit = output(Command::new("git").args(["describe", "--always", "--dirty"]));
                format!("commit {commit}, {}", output(Command::new("rustc").arg("--version")))
            }
            Contestant::PgBoss => {
                format!("fetching in batches, on Node.js {}", output(contestant::node().arg("--version")))
            }
            Contestant::GraphileWorker => "the Rust crate, claiming 1,000 jobs ahead".to_owned(),
        };
        format!("{contestant} {}: {detail}", contestant.version())
    }));
    facts.push(format!("Rounds: {}. A figure is their median, with their range in brackets", rig.options.rounds));
    if rig.options.scale != 1.0 {
        facts.push(format!("**Numbers of jobs and durations are {} times those described**", rig.options.scale));
    }
    if cfg!(debug_assertions) {
        facts.push("**A debug build, whose figures mean nothing**".to_owned());
    }
    Ok(facts)
}

/// The most memory that a live process has had resident, in bytes.
pub(crate) fn peak_rss(pid: u32) -> Result<f64> {
    bytes(&format!("/proc/{pid}/status"), "VmHWM")
}

fn bytes(path: &str, name: &str) -> Result<f64> {
    let kibibytes = field(path, name).and_then(|value| value.strip_suffix(" kB")?.parse::<f64>().ok());
    Ok(kibibytes.with_context(|| format!("{path} has no {name}"))? * 1024.0)
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

fn output(command: &mut Command) -> String {
    match command.output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        _ => "unknown".to_owned(),
    }
}
