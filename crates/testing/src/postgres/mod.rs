mod binaries;
mod builder;
mod cluster;

use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process};

pub use self::builder::PostgresBuilder;
use self::cluster::Cluster;
use crate::error::{Result, or_panic};
use crate::port::Port;

const FAST_SHUTDOWN: Signal = Signal::INT;
const IMMEDIATE_SHUTDOWN: Signal = Signal::QUIT;

/// A private PostgreSQL server on a free loopback port.
///
/// The server and its files are removed on drop, and also if the process is killed or never drops
/// it. As root it runs as the user `postgres`, or else `nobody`. Every method blocks until its work
/// is done.
///
/// It has UTF8 with the C locale, 400 connections and no `fsync`. While it runs, any user of the
/// machine can connect as its superuser.
///
/// ```
/// let postgres = evenkeel_testing::Postgres::start();
/// postgres.crash();
/// postgres.restart();
/// assert!(postgres.log().contains("automatic recovery"));
/// ```
#[derive(Debug)]
pub struct Postgres {
    postmaster: Mutex<Option<Child>>,
    cluster: Cluster,
    port: Port,
    url: String,
}

impl Postgres {
    /// Starts a server with the default settings and waits until it accepts connections.
    ///
    /// # Panics
    /// If PostgreSQL is not installed or does not start.
    #[track_caller]
    pub fn start() -> Self {
        Self::builder().start()
    }

    /// Configures a server before it starts.
    pub fn builder() -> PostgresBuilder {
        PostgresBuilder::default()
    }

    fn launch(cluster: Cluster) -> Result<Self> {
        let (port, postmaster) = Port::start_server(|port| cluster.start(port))?;
        Ok(Self { postmaster: Mutex::new(Some(postmaster)), cluster, url: port.url(), port })
    }

    /// `postgres://postgres@127.0.0.1:PORT/postgres`: the superuser, who has no password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The port on 127.0.0.1, which a restart keeps.
    pub fn port(&self) -> u16 {
        self.port.number
    }

    /// The directory of the server's Unix socket.
    #[cfg(feature = "_internal")]
    #[doc(hidden)]
    pub fn socket_dir(&self) -> &std::path::Path {
        self.cluster.scratch.path()
    }

    /// The directory of the server's binaries, which usually holds `psql` and `pg_dump` too.
    #[cfg(feature = "_internal")]
    #[doc(hidden)]
    pub fn bin_dir(&self) -> &std::path::Path {
        &self.cluster.bin_dir
    }

    /// All that the server has logged, across restarts.
    pub fn log(&self) -> String {
        self.cluster.scratch.log()
    }

    /// Ends every connection and shuts down cleanly. Does nothing if the server is down.
    pub fn stop(&self) {
        shut_down(&mut self.postmaster(), FAST_SHUTDOWN);
    }

    /// Ends the server's processes at once, losing what they had not written. The next start
    /// recovers from the write-ahead log. Does nothing if the server is down.
    pub fn crash(&self) {
        shut_down(&mut self.postmaster(), IMMEDIATE_SHUTDOWN);
    }

    /// Starts the server again on the same port and waits until it accepts connections. A server
    /// that is running is stopped first.
    ///
    /// # Panics
    /// If the server does not start.
    #[track_caller]
    pub fn restart(&self) {
        let mut postmaster = self.postmaster();
        shut_down(&mut postmaster, FAST_SHUTDOWN);
        *postmaster = Some(or_panic(self.cluster.start(self.port())));
    }

    fn postmaster(&self) -> MutexGuard<'_, Option<Child>> {
        self.postmaster.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn shut_down(postmaster: &mut Option<Child>, mode: Signal) {
    if let Some(mut postmaster) = postmaster.take() {
        // A test may have frozen the server, and then it would never see the first signal.
        for signal in [mode, Signal::CONT] {
            let _ = kill_process(Pid::from_child(&postmaster), signal);
        }
        let _ = postmaster.wait();
    }
}
