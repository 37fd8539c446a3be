//! One pipe, to which every process writes what it does.
//!
//! Short writes to a pipe are atomic, so the entries have one order and need no clock. A handler writes
//! after it has started and before it returns: whatever overlaps in the journal really ran at once.

use std::{
    io::{self, BufRead, BufReader, PipeWriter, Write},
    net::SocketAddr,
    process::Stdio,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

#[derive(Serialize, Deserialize)]
pub(crate) enum Entry {
    Joined { pid: u32, metrics: SocketAddr },
    Enqueued { tenant: String, jobs: usize },
    Raised { tenant: String, limit: usize },
    Started { tenant: String, pid: u32, waited: Duration },
    Finished { tenant: String, pid: u32 },
}

impl Entry {
    pub(crate) fn write_to(&self, mut pipe: impl Write) -> io::Result<()> {
        pipe.write_all((serde_json::to_string(self)? + "\n").as_bytes())
    }
}

pub(crate) struct Journal(PipeWriter);

impl Journal {
    /// The entries end when this is dropped and every worker has exited.
    pub(crate) fn open() -> io::Result<(Self, mpsc::UnboundedReceiver<io::Result<Entry>>)> {
        let (reader, writer) = io::pipe()?;
        let (sender, entries) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            let mut read = BufReader::new(reader).lines().map(|line| Ok(serde_json::from_str(&line?)?));
            read.try_for_each(|entry| sender.send(entry))
        });
        Ok((Self(writer), entries))
    }

    pub(crate) fn write(&self, entry: Entry) -> io::Result<()> {
        entry.write_to(&self.0)
    }

    pub(crate) fn as_stdout(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }
}
