use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::account::Account;
use crate::error::{Error, Result};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A server's temporary directory and its processes. Both go when this is dropped or the test
/// process ends.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    account: Option<Account>,
    watchdog: Child,
}

impl Scratch {
    /// `stop_signal` names the signal that ends the server at once, such as `QUIT`.
    pub(crate) fn new(stop_signal: &str) -> Result<Self> {
        let account = Account::for_servers()?;
        let parent = parent_directory(account);
        Self::create(&parent, account, stop_signal).map_err(|error| {
            Error::new(format!(
                "could not set up a temporary directory in {}: {error}. Set TMPDIR to a writable \
                 directory.",
                parent.display()
            ))
        })
    }

    fn create(parent: &Path, account: Option<Account>, stop_signal: &str) -> io::Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix("evenkeel-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", include_str!("watchdog.sh"), "evenkeel-watchdog"])
            .arg(directory.path())
            .arg(stop_signal)
            // Out of reach of Ctrl-C, and of a test runner that kills the test's whole group.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut ready = watchdog.stdout.take().expect("stdout is piped");
        let scratch = Self { path: directory.keep(), account, watchdog };
        ready.read_exact(&mut [0; b"ready\n".len()])?;
        scratch.hand_over(&scratch.path)?;
        Ok(scratch)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file that only the server's user may read, as PostgreSQL demands of keys.
    pub(crate) fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true).mode(0o600);
        options.open(path).and_then(|mut file| file.write_all(contents)).and_then(|()| self.hand_over(path)).map_err(
            |error| {
                Error::new(format!(
                    "could not write {}: {error}. Check the name, and the space on that disk.",
                    path.display()
                ))
            },
        )
    }

    /// Runs a program as the server's user, under the watchdog, with its output in the log.
    pub(crate) fn spawn(&self, command: &mut Command) -> Result<Child> {
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        if let Some(account) = self.account {
            command.uid(account.uid).gid(account.gid);
        }
        command
            .env("LC_ALL", "C")
            .current_dir(&self.path)
            .process_group(self.watchdog.id() as i32)
            .stdin(Stdio::null());
        File::options()
            .create(true)
            .append(true)
            .open(self.log_path())
            .and_then(|log| command.stdout(log.try_clone()?).stderr(log).spawn())
            .map_err(|error| {
                Error::new(format!(
                    "could not run {}: {error}. Check that {} may reach and execute it.",
                    command.get_program().display(),
                    self.account.map_or("this user".into(), |it| format!("the user `{}`", it.name)),
                ))
            })
    }

    /// Spawns a server and waits until `is_ready`, which is given the server's process id.
    pub(crate) fn start(&self, command: &mut Command, is_ready: impl Fn(u32) -> bool) -> Result<Child> {
        let earlier_log = self.log().len();
        let deadline = Instant::now() + START_TIMEOUT;
        let mut server = self.spawn(command)?;
        let failure = loop {
            if let Ok(Some(status)) = server.try_wait() {
                break format!("ended while starting ({status})");
            }
            if is_ready(server.id()) {
                return Ok(server);
            }
            if Instant::now() > deadline {
                let _ = server.kill();
                let _ = server.wait();
                break format!("was not ready after {START_TIMEOUT:?}");
            }
            thread::sleep(POLL_INTERVAL);
        };
        Err(Error::new(format!(
            "{} {failure}. Correct what its log reports:\n{}",
            command.get_program().display(),
            self.log().get(earlier_log..).unwrap_or_default()
        )))
    }

    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log_path()).unwrap_or_default()).into_owned()
    }

    fn log_path(&self) -> PathBuf {
        self.path.join("log")
    }

    fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.account.map_or(Ok(()), |account| chown(path, Some(account.uid), Some(account.gid)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting first closes the watchdog's input, which sets it to work.
        let _ = self.watchdog.wait();
    }
}

/// `TMPDIR`, unless the server could not enter it or keep a socket there.
fn parent_directory(account: Option<Account>) -> PathBuf {
    // A socket's path may have 103 bytes, of which our directory and the file's name take 31.
    const LONGEST: usize = 70;
    let is_private = |path: &Path| fs::metadata(path).is_ok_and(|it| it.permissions().mode() & 0o001 == 0);
    let preferred = env::temp_dir();
    let is_usable = preferred.is_absolute()
        && preferred.as_os_str().len() <= LONGEST
        && (account.is_none() || !preferred.ancestors().any(is_private));
    if is_usable { preferred } else { "/tmp".into() }
}
