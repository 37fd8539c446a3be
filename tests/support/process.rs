//! For tests that change what a whole process shares: its subscriber, its recorder, its signals or its clock.

use std::{
    env, io,
    sync::{Arc, Mutex},
    thread,
};

use evenkeel_testing::TestDatabase;
use tokio::process::Command;

use crate::eventually;

const IS_CHILD: &str = "EVENKEEL_TEST_IN_OWN_PROCESS";

/// Runs this test again, alone in a new process, and fails if that does. True only in that process.
pub async fn is_own_process() -> bool {
    is_own_process_under(&["env"]).await
}

/// The same, started by the command `wrapper`. The database stays outside it.
pub async fn is_own_process_under(wrapper: &[&str]) -> bool {
    if env::var_os(IS_CHILD).is_some() {
        return true;
    }
    let thread = thread::current();
    let test = thread.name().filter(|name| name.contains("::")).expect("the harness names a test's thread after it");
    let database = TestDatabase::new().await;
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(env::current_exe().unwrap()).args(["--exact", test]);
    let output = command.env(IS_CHILD, "1").env("DATABASE_URL", database.url()).kill_on_drop(true).output().await;
    let output = output.unwrap_or_else(|error| panic!("cannot run `{}`: {error}. Install it", wrapper[0]));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}\n{stderr}", output.status);
    false
}

/// All that this process logs at the level INFO and above.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    /// Installs the global subscriber.
    pub fn capture() -> Self {
        let log = Self::default();
        let writer = log.clone();
        tracing_subscriber::fmt().with_writer(move || writer.clone()).init();
        log
    }

    /// What was logged so far.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }

    /// Waits until these words are logged.
    pub async fn says(&self, words: &str) {
        eventually(&format!("{words:?} in the log"), async || self.text().contains(words)).await;
    }
}

impl io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
