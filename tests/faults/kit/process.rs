//! For tests that change what a whole process shares: its subscriber, its signals or its clock.

use std::{
    env, io,
    sync::{Arc, Mutex},
};

use evenkeel_testing::TestDatabase;
use evenkeel_tests::eventually;
use tokio::process::Command;

const IS_CHILD: &str = "EVENKEEL_TEST_IN_OWN_PROCESS";

/// Runs the named test again, alone in a new process, and fails if that does. True only in that process.
pub(crate) async fn is_own_process(test: &str) -> bool {
    is_own_process_under(&["env"], test).await
}

/// The same, started by the command `wrapper`. The database stays outside it.
pub(crate) async fn is_own_process_under(wrapper: &[&str], test: &str) -> bool {
    if env::var_os(IS_CHILD).is_some() {
        return true;
    }
    let database = TestDatabase::new().await;
    let mut command = Command::new(wrapper[0]);
    command.args(&wrapper[1..]).arg(env::current_exe().unwrap()).args(["--exact", test]);
    let output = command.env(IS_CHILD, "1").env("DATABASE_URL", database.url()).output().await;
    let output = output.unwrap_or_else(|error| panic!("cannot run `{}`: {error}. Install it", wrapper[0]));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}\n{stderr}", output.status);
    false
}

/// All that this process logs at the level INFO and above.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<u8>>>);

impl Log {
    pub(crate) fn capture() -> Self {
        let log = Self::default();
        let writer = log.clone();
        tracing_subscriber::fmt().with_writer(move || writer.clone()).init();
        log
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }

    pub(crate) async fn says(&self, words: &str) {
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
