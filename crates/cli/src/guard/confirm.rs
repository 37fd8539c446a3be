use std::io::{self, IsTerminal, Write};

use clap::Args;

use crate::{
    failure::{Exit, Failure, Result},
    output::text,
};

#[derive(Args)]
pub(crate) struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,

    /// Say how many jobs this would change, and change none
    #[arg(long)]
    pub(crate) dry_run: bool,
}

impl Consent {
    /// `deed` completes "This would". Only a person at a terminal can agree: piped input is no answer.
    pub(crate) fn ask(&self, deed: &str) -> Result {
        if self.yes {
            return Ok(());
        }
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            let message = format!("this would {deed}, and there is no terminal to ask on: pass --yes to go ahead");
            return Err(Failure::new(Exit::Unconfirmed, message));
        }
        let mut answer = String::new();
        let asked = write!(io::stderr(), "This will {}. Go ahead? [y/N] ", text::line(deed).trim_end());
        let answered = asked.and_then(|()| io::stdin().read_line(&mut answer));
        if answered.is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
            return Ok(());
        }
        Err(Failure::new(Exit::Unconfirmed, "not confirmed, so nothing was changed"))
    }
}
