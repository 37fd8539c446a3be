//! Two tenants flood a queue beside several small ones, on three worker processes. Run `scripts/demo`.
//!
//! `story` enqueues the jobs and raises limits, `worker` runs them, and both write to the `journal`.
//! The `ledger` adds that up, for the `screen` and the `report`.

mod journal;
mod ledger;
mod report;
mod screen;
mod story;
mod worker;

use std::{
    io::{self, Write},
    net::Ipv4Addr,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context as _, bail};
use evenkeel::Client;
use evenkeel_dashboard::Dashboard;
use evenkeel_testing::Postgres;
use tokio::signal::unix::{SignalKind, signal};

use crate::{journal::Journal, ledger::Ledger, screen::Screen, worker::Workers};

const PATIENCE: Duration = Duration::from_secs(50);
const FRAME: Duration = Duration::from_millis(50);
const INTERRUPTED: u8 = 130;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match &arguments[..] {
        [] => demo(false).await,
        [flag] if flag == "--keep-running" => demo(true).await,
        [role, url] if role == "worker" => worker::work(url).await.map(|()| ExitCode::SUCCESS),
        _ => Err(anyhow::anyhow!("its only argument is --keep-running")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("The demo failed: {error:#}");
        ExitCode::FAILURE
    })
}

async fn demo(keeps_running: bool) -> anyhow::Result<ExitCode> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    writeln!(io::stdout(), "Starting a private PostgreSQL and {} worker processes.", worker::PROCESSES)?;
    let postgres = Postgres::builder().try_start()?;
    let url = format!("{}?sslmode=disable", postgres.url());
    let client = Client::connect(&url).await?;
    client.migrate().await?;
    let server = Dashboard::new(client.clone()).server((Ipv4Addr::LOCALHOST, 0).into()).bind().await?;
    let dashboard = server.url();
    writeln!(io::stdout(), "The dashboard is at {dashboard}")?;
    tokio::spawn(server.run_until(std::future::pending()));

    let show = async {
        let ledger = tokio::time::timeout(PATIENCE, watch(&client, &url)).await;
        let ledger = ledger.with_context(|| format!("it did not end within {PATIENCE:?}"))??;
        write!(io::stdout(), "{}", report::table(&ledger))?;
        writeln!(io::stdout(), "{}", report::verdict(&ledger)?)?;
        if keeps_running {
            writeln!(io::stdout(), "Jobs keep running. Try the controls at {dashboard}, and end with Ctrl-C.")?;
            keep_running(&client, &url).await?;
        } else {
            writeln!(io::stdout(), "To stay and try the dashboard: scripts/demo --keep-running")?;
        }
        anyhow::Ok(ExitCode::SUCCESS)
    };

    // However this ends, dropping the workers and then the server removes them.
    tokio::select! {
        shown = show => shown,
        _ = interrupt.recv() => {
            eprintln!("\nInterrupted. Removing the workers and the database.");
            Ok(ExitCode::from(INTERRUPTED))
        }
    }
}

/// New workers go on with the flood, and nobody keeps the ledger, since limits may now change at any time.
async fn keep_running(client: &Client, url: &str) -> anyhow::Result<()> {
    let (journal, mut entries) = Journal::open()?;
    let mut workers = Workers::spawn(url, &journal)?;
    tokio::spawn(async move { while entries.recv().await.is_some() {} });
    tokio::select! {
        trickled = story::trickle(client, &journal, Duration::MAX) => trickled,
        status = workers.first_exit() => bail!("a worker ended early ({})", status?),
    }
}

/// Plays the story, and shows the journal until its last writer has gone.
async fn watch(client: &Client, url: &str) -> anyhow::Result<Ledger> {
    let (journal, mut entries) = Journal::open()?;
    let mut workers = Workers::spawn(url, &journal)?;
    let mut ledger = Ledger::default();
    while ledger.workers.len() < worker::PROCESSES {
        tokio::select! {
            Some(entry) = entries.recv() => ledger.enter(entry?, Instant::now()),
            status = workers.first_exit() => bail!("a worker could not start ({})", status?),
        }
    }

    let play = async {
        tokio::select! {
            played = story::play(client, journal) => played?,
            status = workers.first_exit() => bail!("a worker ended early ({})", status?),
        }
        workers.stop().await
    };
    let show = async {
        let mut screen = Screen::open(&ledger)?;
        let mut frames = tokio::time::interval(FRAME);
        frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Skip);
        loop {
            tokio::select! {
                entry = entries.recv() => match entry {
                    Some(entry) => ledger.enter(entry?, Instant::now()),
                    None => return anyhow::Ok(screen.draw(&ledger)?),
                },
                _ = frames.tick() => screen.draw(&ledger)?,
            }
        }
    };
    tokio::try_join!(play, show)?;
    Ok(ledger)
}
