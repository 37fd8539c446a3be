//! What lasts for the whole run: the server, the options and the progress bar.

use std::{fs::File, rc::Rc};

use anyhow::Result;
use evenkeel_testing::Postgres;

use crate::{database::Database, options::Options, progress::Progress, waiter::Waiter};

pub(crate) const SETTINGS: [(&str, &str); 6] = [
    ("fsync", "on"),
    ("full_page_writes", "on"),
    ("synchronous_commit", "on"),
    ("shared_buffers", "1GB"),
    ("max_wal_size", "8GB"),
    ("max_connections", "500"),
];

pub(crate) struct Rig {
    pub(crate) options: Options,
    pub(crate) progress: Progress,
    pub(crate) waiter: Rc<Waiter>,
    /// In a database of its own, so that its snapshots and statements do not touch what is measured.
    pub(crate) observer: Database,
    /// What the measured processes print.
    pub(crate) output: File,
    pub(crate) postgres: Postgres,
}

impl Rig {
    pub(crate) fn start(options: Options, progress: Progress, counts_statements: bool) -> Result<Self> {
        let mut builder = Postgres::builder();
        for (name, value) in SETTINGS {
            builder = builder.setting(name, value);
        }
        if counts_statements {
            // Dormant, but for the databases that turn it on.
            builder = builder
                .setting("shared_preload_libraries", "pg_stat_statements")
                .setting("pg_stat_statements.track", "none")
                .setting("compute_query_id", "off");
        }
        let postgres = builder.try_start()?;
        let waiter = Rc::new(Waiter::new()?);
        let observer = Database::connect(&waiter, postgres.url())?;
        if counts_statements {
            observer.run("create extension pg_stat_statements")?;
        }
        let output = File::options().create(true).append(true).open(options.out.join("contestants.log"))?;
        Ok(Self { options, progress, waiter, observer, output, postgres })
    }
}
