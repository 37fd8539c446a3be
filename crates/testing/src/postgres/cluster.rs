//! A data directory, and the binaries that serve it.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::LazyLock;

use super::binaries;
use crate::error::{Error, Result};
use crate::scratch::Scratch;

#[derive(Debug)]
pub(super) struct Cluster {
    pub(super) bin_dir: PathBuf,
    pub(super) scratch: Scratch,
}

impl Cluster {
    /// What `initdb` makes. It runs once in a process, since a copy takes a tenth of its time.
    pub(super) fn fresh() -> Result<Self> {
        // Statics are never dropped: the watchdog removes this directory when the process ends.
        static TEMPLATE: LazyLock<Result<Cluster>> = LazyLock::new(|| {
            let template = Cluster::empty()?;
            let mut initdb = Command::new(template.bin_dir.join("initdb"));
            initdb.args(["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C"]).args([
                "--wal-segsize=1",
                "--no-sync",
                "--no-instructions",
                "--pgdata",
            ]);
            template.filled_by(&mut initdb)
        });
        let template = TEMPLATE.as_ref().map_err(Error::clone)?;
        Self::empty()?.filled_by(Command::new("cp").arg("-Rp").arg(template.data_dir()))
    }

    #[cfg(feature = "_internal")]
    pub(super) fn standby_of(primary_url: &str) -> Result<Self> {
        let standby = Self::empty()?;
        let mut backup = Command::new(standby.bin_dir.join("pg_basebackup"));
        backup.arg(format!("--dbname={primary_url}?application_name=standby")).args([
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--no-manifest",
            "--pgdata",
        ]);
        standby.filled_by(&mut backup)
    }

    fn empty() -> Result<Self> {
        Ok(Self { bin_dir: binaries::find()?, scratch: Scratch::new("QUIT")? })
    }

    /// Runs a command whose last argument is to be the data directory.
    fn filled_by(self, command: &mut Command) -> Result<Self> {
        match self.scratch.spawn(command.arg(self.data_dir()))?.wait() {
            Ok(status) if status.success() => Ok(self),
            _ => Err(Error::new(format!(
                "{} failed. Correct what it reports, or set PG_BIN to another installation of \
                 PostgreSQL 14 or later:\n{}",
                command.get_program().display(),
                self.scratch.log()
            ))),
        }
    }

    pub(super) fn data_dir(&self) -> PathBuf {
        self.scratch.path().join("data")
    }

    pub(super) fn start(&self, port: u16) -> Result<Child> {
        let mut command = Command::new(self.bin_dir.join("postgres"));
        command.arg("-D").arg(self.data_dir()).args(["-p", &port.to_string()]);
        self.scratch.start(&mut command, |pid| self.is_ready(pid))
    }

    /// Reads the status as `pg_ctl` does, which works whatever `pg_hba.conf` allows.
    fn is_ready(&self, pid: u32) -> bool {
        let text = fs::read_to_string(self.data_dir().join("postmaster.pid")).unwrap_or_default();
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        matches!(lines[..], [owner, .., "ready" | "standby"] if owner == pid.to_string())
    }
}
