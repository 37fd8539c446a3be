//! What SIGTERM and Ctrl-C do once `run` has returned. Each case is a process of its own, which signals itself.
#![cfg(target_os = "linux")]

use std::{env, os::unix::process::ExitStatusExt, time::Duration};

use evenkeel_tests::{Fixture, within_patience};
use rustix::process::{Signal, getpid, kill_process};
use tokio::{
    process::Command,
    signal::unix::{SignalKind, signal},
};

use crate::deployment::routine::worker;

/// What the process prints just before it sends the signal that is to end it.
const SURVIVED: &str = "survived so far";

fn send(signal: Signal) {
    kill_process(getpid(), signal).unwrap();
}

async fn run_until(fixture: &Fixture, signal: Signal, meanwhile: impl AsyncFnOnce()) {
    let stop = async {
        fixture.workers_become(1).await;
        meanwhile().await;
        send(signal);
    };
    tokio::join!(worker(fixture).run(), stop).0.unwrap();
}

async fn fail_to_run(fixture: &Fixture) {
    worker(fixture).slots(0).run().await.unwrap_err();
}

/// No event tells that a process is not being ended, so it gets a moment in which it would be.
async fn outlive(signal: Signal) {
    send(signal);
    tokio::time::sleep(Duration::from_millis(200)).await;
}

#[tokio::test]
#[ignore = "`assert_ends_by` runs this, in a process of its own"]
async fn a_process_plays_its_case() {
    let [case, url, schema, last] = ["CASE", "URL", "SCHEMA", "LAST_SIGNAL"].map(|name| env::var(name).unwrap());
    let fixture = Fixture::on(&url, &schema).await;
    let catch_sigterm = || signal(SignalKind::terminate()).unwrap();
    let mut own = (case == "handler before").then(catch_sigterm);
    match case.as_str() {
        "failed" => fail_to_run(&fixture).await,
        "stopped" | "handler before" => run_until(&fixture, Signal::INT, async || ()).await,
        "ignored" => {
            fail_to_run(&fixture).await;
            outlive(Signal::TERM).await;
        }
        "second worker" => run_until(&fixture, Signal::TERM, async || fail_to_run(&fixture).await).await,
        "handler meanwhile" => run_until(&fixture, Signal::INT, async || own = Some(catch_sigterm())).await,
        "handler after" => {
            fail_to_run(&fixture).await;
            own = Some(catch_sigterm());
        }
        _ => unreachable!(),
    }
    if let Some(mut own) = own {
        for _ in 0..2 {
            outlive(Signal::TERM).await;
            within_patience("the application's handler", own.recv()).await;
        }
    }
    println!("{SURVIVED}");
    send(Signal::from_named_raw(last.parse().unwrap()).unwrap());
    within_patience("the end of the process", std::future::pending::<()>()).await;
}

async fn assert_ends_by(last: Signal, case: &str) {
    let fixture = Fixture::new().await;
    let test = format!("{}::a_process_plays_its_case", module_path!().split_once("::").unwrap().1);
    // A shell that runs the tests in the background makes them ignore Ctrl-C.
    let mut process = Command::new("env");
    process.arg("--default-signal=INT,TERM").args((case == "ignored").then_some("--ignore-signal=TERM"));
    process.arg(env::current_exe().unwrap()).args(["--ignored", "--nocapture", "--exact", &test]);
    process.envs([("CASE", case), ("URL", &fixture.url), ("SCHEMA", fixture.client.schema())]);
    let output = process.env("LAST_SIGNAL", last.as_raw().to_string()).output().await.unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        said.contains(SURVIVED) && output.status.signal() == Some(last.as_raw()),
        "{case}, {}: {said}",
        output.status
    );
}

#[tokio::test]
async fn a_signal_ends_the_process_once_no_worker_runs() {
    tokio::join!(
        assert_ends_by(Signal::TERM, "stopped"),
        assert_ends_by(Signal::INT, "stopped"),
        assert_ends_by(Signal::TERM, "failed"),
        assert_ends_by(Signal::TERM, "second worker"),
    );
}

#[tokio::test]
async fn only_the_signal_that_the_application_handles_or_ignores_is_left_to_it() {
    let cases = ["handler before", "handler meanwhile", "handler after", "ignored"];
    futures::future::join_all(cases.map(|case| assert_ends_by(Signal::INT, case))).await;
}
