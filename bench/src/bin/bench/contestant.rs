//! Who is measured, and how each is started.

use std::{env, fmt, path::PathBuf, process::Command};

use anyhow::{Context as _, Result};
use clap::ValueEnum;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum Contestant {
    Evenkeel,
    PgBoss,
    GraphileWorker,
}

impl Contestant {
    pub(crate) const ALL: [Self; 3] = [Self::Evenkeel, Self::PgBoss, Self::GraphileWorker];

    /// The program that speaks the protocol, before its arguments.
    pub(crate) fn command(self, pg_boss_batch: usize) -> Result<Command> {
        let installed =
            |variable| env::var_os(variable).with_context(|| format!("{self} is not installed: run scripts/bench"));
        Ok(match self {
            Self::Evenkeel => Command::new(sibling("contestant")?),
            Self::GraphileWorker => Command::new(installed("BENCH_GRAPHILE_WORKER")?),
            Self::PgBoss => {
                let mut node = node();
                node.arg(installed("BENCH_PG_BOSS")?).env("BATCH", pg_boss_batch.to_string());
                node
            }
        })
    }

    /// The version that the adapter's manifest pins.
    pub(crate) fn version(self) -> &'static str {
        let quoted_after = |manifest: &'static str, key| manifest.split_once(key)?.1.split('"').next();
        let version = match self {
            Self::Evenkeel => Some(env!("CARGO_PKG_VERSION")),
            Self::PgBoss => quoted_after(include_str!("../../../peers/pg-boss/package.json"), r#""pg-boss": ""#),
            Self::GraphileWorker => {
                quoted_after(include_str!("../../../peers/graphile-worker/Cargo.toml"), r#"graphile_worker = "="#)
            }
        };
        version.unwrap_or("of unknown version")
    }
}

impl fmt::Display for Contestant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no contestant is hidden").get_name())
    }
}

pub(crate) fn node() -> Command {
    Command::new(env::var_os("NODE").unwrap_or_else(|| "node".into()))
}

/// Another binary of this package.
pub(crate) fn sibling(name: &str) -> Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name(name))
}
