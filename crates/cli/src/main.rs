//! The `evenkeel` command. `docs/cli.md` is its reference.

mod also;
mod app;
mod command;
mod doctor;
mod failure;
mod group;
mod guard;
mod job;
mod output;
mod paging;
mod parse;
mod queue;
mod resource;
mod schedule;
mod serve;
mod status;
mod terms;
mod tier;
mod usage;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use crate::{command::Invocation, output::Output};

#[tokio::main(worker_threads = 2)]
async fn main() -> ExitCode {
    let outcome = match Invocation::try_parse() {
        Ok(invocation) => {
            let as_json = invocation.json;
            invocation.run().await.map_err(|failure| output::report_failure(&failure, as_json))
        }
        Err(misuse) if misuse.use_stderr() => Err(output::report_misuse(&misuse)),
        Err(help) => {
            Output::new(false).write(&help.to_string()).map_err(|failure| output::report_failure(&failure, false))
        }
    };
    outcome.err().unwrap_or(ExitCode::SUCCESS)
}
