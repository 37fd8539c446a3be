use std::path::Path;
use std::{fmt, fs};

use super::{Cluster, Postgres};
use crate::error::{Error, Result, or_panic};

const DEFAULT_SETTINGS: [(&str, &str); 6] = [
    ("listen_addresses", "127.0.0.1"),
    ("max_connections", "400"),
    // Only processes crash in a test, never the machine, so what the kernel has is safe.
    ("fsync", "off"),
    ("full_page_writes", "off"),
    // initdb scales this with the size of a segment, which is small only to make copies quick.
    ("max_wal_size", "1GB"),
    // A server that stops waits this long for a login that has begun, whose client may be on the thread that stops it.
    ("authentication_timeout", "5s"),
];

/// Configures a [`Postgres`] before it starts.
///
/// ```no_run
/// let postgres = evenkeel_testing::Postgres::builder()
///     .setting("synchronous_commit", "off")
///     .setting("log_statement", "all")
///     .start();
/// println!("connect to {}", postgres.url());
/// ```
#[derive(Clone, Default)]
#[must_use = "nothing starts until `start` is called"]
pub struct PostgresBuilder {
    settings: Vec<(String, String)>,
    hba: Option<String>,
    files: Vec<(String, Vec<u8>)>,
}

impl PostgresBuilder {
    /// Adds a line to `postgresql.conf`. The value needs no quotes, and the last one given wins.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }

    /// Makes these lines the whole of `pg_hba.conf`, which otherwise trusts every local connection.
    #[cfg(feature = "_internal")]
    #[doc(hidden)]
    pub fn hba(mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.hba = Some(lines.into_iter().map(|line| format!("{}\n", line.as_ref())).collect());
        self
    }

    /// Puts a file in the data directory, with the owner and mode that a TLS key needs.
    #[cfg(feature = "_internal")]
    #[doc(hidden)]
    pub fn file(mut self, name: impl Into<String>, contents: impl AsRef<[u8]>) -> Self {
        self.files.push((name.into(), contents.as_ref().to_vec()));
        self
    }

    /// Starts the server and waits until it accepts connections.
    ///
    /// # Panics
    /// Where [`try_start`](Self::try_start) returns an error.
    #[track_caller]
    pub fn start(self) -> Postgres {
        or_panic(self.try_start())
    }

    /// Like [`start`](Self::start), for programs that report errors themselves.
    ///
    /// # Errors
    /// If PostgreSQL is not installed, or refuses the configuration.
    ///
    /// ```no_run
    /// let error = evenkeel_testing::Postgres::builder().setting("fsink", "off").try_start().unwrap_err();
    /// assert!(error.to_string().contains("fsink"));
    /// ```
    pub fn try_start(self) -> std::result::Result<Postgres, Error> {
        self.launch(Cluster::fresh()?)
    }

    /// Starts a streaming standby of `primary`, with that server's settings and then these. It is known there as
    /// `standby`, and `select pg_promote()` ends its recovery.
    #[cfg(feature = "_internal")]
    #[doc(hidden)]
    #[track_caller]
    pub fn start_standby_of(self, primary: &Postgres) -> Postgres {
        or_panic(Cluster::standby_of(primary.url()).and_then(|cluster| self.launch(cluster)))
    }

    fn launch(self, cluster: Cluster) -> Result<Postgres> {
        self.configure(&cluster)?;
        Postgres::launch(cluster)
    }

    fn configure(&self, cluster: &Cluster) -> Result<()> {
        let data_dir = cluster.data_dir();
        let write = |name: &str, bytes: &[u8]| cluster.scratch.write(&data_dir.join(name), bytes);

        // What initdb wrote holds the choices that suit this machine.
        let path = data_dir.join("postgresql.conf");
        let mut conf = fs::read_to_string(&path)
            .map_err(|error| Error::new(format!("could not read {}, which initdb wrote: {error}", path.display())))?;
        let socket_dir = format!("\"{}\"", cluster.scratch.path().display());
        let given = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let sockets = [("unix_socket_directories", socket_dir.as_str())];
        for (name, value) in DEFAULT_SETTINGS.into_iter().chain(sockets).chain(given) {
            let value = value.replace('\\', r"\\").replace('\'', "''").replace('\n', r"\n");
            conf += &format!("{name} = '{value}'\n");
        }
        write("postgresql.conf", conf.as_bytes())?;

        if let Some(hba) = &self.hba {
            write("pg_hba.conf", hba.as_bytes())?;
        }
        for (name, contents) in &self.files {
            if Path::new(name).file_name() != Some(name.as_ref()) {
                return Err(Error::new(format!(
                    "cannot put {name:?} in the data directory. Give a plain file name, such as \
                     \"server.key\"."
                )));
            }
            write(name, contents)?;
        }
        Ok(())
    }
}

// The files may be private keys, so their contents stay out.
impl fmt::Debug for PostgresBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("PostgresBuilder")
            .field("settings", &self.settings)
            .field("hba", &self.hba)
            .finish_non_exhaustive()
    }
}
