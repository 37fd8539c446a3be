//! `evenkeel group`.

mod erase;
mod hold;
mod list;
mod view;

use std::time::Duration;

use clap::{Args, Subcommand};
use evenkeel_core::GroupHandle;
pub(crate) use list::find;

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_group, known_queue},
    parse,
    terms::{Cleared, Terms},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the groups that have unfinished jobs or settings
    List(list::Args),
    /// Show a group's jobs, where each of its limits is set, and why it waits
    Show(Target),
    /// Set limits that win over those of the group's tier and queue, on every worker at once
    Set {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        terms: Terms<GroupHandle>,
        /// Accept a queue or a key that looks misspelt
        #[arg(long)]
        create: bool,
    },
    /// Go back to the limits of the group's tier or queue: those that are named, or else all
    Clear {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        cleared: Cleared<GroupHandle>,
    },
    /// Start no more of a group's jobs. Those that run go on
    Pause {
        #[command(flatten)]
        target: Target,
        /// Accept a queue or a key that looks misspelt
        #[arg(long)]
        create: bool,
    },
    /// Start none of a group's jobs for a while. Of several snoozes, the longest counts
    Snooze {
        #[command(flatten)]
        target: Target,
        /// How long, such as `30m`
        #[arg(value_parser = parse::duration)]
        duration: Duration,
        /// Accept a queue or a key that looks misspelt
        #[arg(long)]
        create: bool,
    },
    /// End a group's pause and its snooze
    Resume(Target),
    /// Start none of a group's jobs in any queue, until the hold of this name is released
    Hold {
        #[command(flatten)]
        hold: hold::Named,
        /// Accept a key that looks misspelt
        #[arg(long)]
        create: bool,
    },
    /// End one hold of a group
    Release(hold::Named),
    /// List the groups that are held
    Holds(hold::List),
    /// Delete a group's jobs, history, schedules and settings, in every queue
    Erase(erase::Args),
}

#[derive(Args)]
pub(crate) struct Target {
    /// The queue's name
    queue: String,
    /// The group's key
    #[arg(value_parser = parse::key, allow_negative_numbers = true)]
    group: String,
}

impl Target {
    async fn find(&self, app: &App, if_new: IfNew) -> Result<GroupHandle> {
        known_queue(app, &self.queue, if_new).await?;
        known_group(app, Some(&self.queue), &self.group, if_new).await?;
        Ok(app.client.queue(&self.queue).group(&self.group))
    }
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        let target = match self {
            Self::List(args) => return args.run(app).await,
            Self::Hold { hold, create } => return hold.hold(app, create).await,
            Self::Release(hold) => return hold.release(app).await,
            Self::Holds(list) => return list.run(app).await,
            Self::Erase(args) => return args.run(app).await,
            Self::Show(target) => {
                drop(target.find(app, IfNew::Refuse).await?);
                target
            }
            Self::Set { target, terms, create } => {
                let group = target.find(app, IfNew::create(create)).await?;
                terms.set(group.change(), Some(group.get().await?.limits())).await?;
                target
            }
            Self::Clear { target, cleared } => {
                cleared.clear(target.find(app, IfNew::Refuse).await?.change()).await?;
                target
            }
            Self::Pause { target, create } => {
                target.find(app, IfNew::create(create)).await?.pause().await?;
                target
            }
            Self::Snooze { target, duration, create } => {
                target.find(app, IfNew::create(create)).await?.snooze(duration).await?;
                target
            }
            Self::Resume(target) => {
                target.find(app, IfNew::Refuse).await?.resume().await?;
                target
            }
        };
        view::show(app, &target.queue, &target.group).await
    }
}
