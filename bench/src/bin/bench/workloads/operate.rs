//! How soon the command and the dashboard answer beside millions of jobs, and what an open dashboard costs a worker.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};

use super::{shared::TIME_LIMIT, size::fill_groups};
use crate::{
    bout::{Bout, Process},
    contestant::sibling,
    figure::Figure,
    stats::milliseconds,
    workload::Turn,
};

/// As often as the dashboard's script does it.
const REFRESH_EVERY: Duration = Duration::from_secs(3);
const PAGES: &[(&str, &str)] = &[
    ("ms for a scrape", "/metrics"),
    ("ms for queues", "/queues"),
    ("ms for a queue", "/queue?queue=bench"),
    ("ms for groups", "/groups"),
    ("ms for a search of groups", "/groups?prefix=t00"),
    ("ms for a group", "/group?queue=bench&group=t0090000"),
    ("ms for jobs", "/jobs"),
    ("ms for a group's jobs", "/jobs?group=t0090000"),
    ("ms for a job", "/job?id=1"),
    ("ms for workers", "/workers"),
    ("ms for schedules", "/schedules"),
];

pub(super) fn run(turn: &Turn) -> Result<Vec<Figure>> {
    let mut bout = Bout::new(turn)?;
    fill_groups(&mut bout, turn.count(5_000_000), 50)?;
    bout.settle()?;

    let mut figures = Vec::new();
    for _ in 0..turn.rig.options.rounds {
        figures.push(Figure::new("jobs/s without the dashboard", rate(turn, &mut bout)?));
        figures.push(Figure::new("jobs/s with the groups page open", rate_while_watched(turn, &mut bout)?));

        figures.push(Figure::new("ms for status", milliseconds(time_command(&bout, &["status"])?)));
        for (label, path) in PAGES {
            // A server that has just started has no reading to share, and no connection.
            let (_server, addr) = serve(&bout)?;
            let began = Instant::now();
            get(&addr, path)?;
            figures.push(Figure::new(label, milliseconds(began.elapsed())));
        }
    }
    Ok(figures)
}

pub(super) fn time_command(bout: &Bout, words: &[&str]) -> Result<Duration> {
    let began = Instant::now();
    ensure!(evenkeel(bout)?.args(words).output()?.status.success(), "`evenkeel {}` failed", words.join(" "));
    Ok(began.elapsed())
}

fn rate(turn: &Turn, bout: &mut Bout) -> Result<f64> {
    bout.database.run("checkpoint")?;
    bout.work(256, 1)?;
    let rate = bout.rate(0..usize::MAX, turn.count(150_000), TIME_LIMIT)?;
    bout.stop()?;
    Ok(rate)
}

fn rate_while_watched(turn: &Turn, bout: &mut Bout) -> Result<f64> {
    let (_server, addr) = serve(bout)?;
    let (open, closed) = mpsc::channel::<()>();
    let browser = thread::spawn(move || {
        loop {
            get(&addr, "/groups")?;
            if closed.recv_timeout(REFRESH_EVERY) != Err(RecvTimeoutError::Timeout) {
                return anyhow::Ok(());
            }
        }
    });
    let rate = rate(turn, bout);
    drop(open);
    browser.join().ok().context("the thread that refreshes the page panicked")??;
    rate
}

fn evenkeel(bout: &Bout) -> Result<Command> {
    let mut command = Command::new(sibling("evenkeel")?);
    command.env("DATABASE_URL", &bout.url);
    Ok(command)
}

fn serve(bout: &Bout) -> Result<(Process, String)> {
    let mut server = Process(evenkeel(bout)?.args(["serve", "--addr", "127.0.0.1:0"]).stdout(Stdio::piped()).spawn()?);
    let mut said = String::new();
    BufReader::new(server.0.stdout.as_mut().context("`evenkeel serve` has no output")?).read_line(&mut said)?;
    let addr = said.split(['/', ' ']).find(|word| word.starts_with("127.0.0.1:"));
    Ok((server, addr.with_context(|| format!("`evenkeel serve` said {said:?}"))?.to_owned()))
}

fn get(addr: &str, path: &str) -> Result<()> {
    let mut connection = TcpStream::connect(addr)?;
    connection.write_all(format!("GET {path} HTTP/1.1\r\nHost: {addr}\r\nConnection: close\r\n\r\n").as_bytes())?;
    let mut answer = String::new();
    connection.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "{path} answered {:?}", answer.lines().next());
    Ok(())
}
