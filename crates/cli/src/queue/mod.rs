//! `evenkeel queue`.

mod view;

use clap::{ArgGroup, Args, Subcommand};
use evenkeel_core::{ChangeLimits, Limit, QueueInfo, Rate};
pub(crate) use view::{notes, to_json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_queue},
    terms::{self, Flag},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the queues, with their limits
    List,
    /// Show a queue's jobs, and where each of its limits is set
    Show {
        /// The queue's name
        queue: String,
    },
    /// Set limits that win over those in the code, on every worker at once
    Set(Set),
    /// Go back to the limits in the code: those that are named, or else all
    Clear(Clear),
    /// Remove settings that code once declared, and that no live worker names. `doctor` lists them
    Forget {
        /// The queue's name
        queue: String,
        /// As in `group_concurrency`, `keep_dead` or `tier.pro.weight`. Without a retention, the default holds
        #[arg(required = true, value_name = "SETTING")]
        settings: Vec<String>,
    },
    /// Start no more of a queue's jobs. Those that run go on
    Pause {
        /// The queue's name
        queue: String,
        /// Accept a queue that has neither jobs nor settings
        #[arg(long)]
        create: bool,
    },
    /// End a queue's pause
    Resume {
        /// The queue's name
        queue: String,
    },
}

#[derive(Args)]
#[command(group = ArgGroup::new("settings").required(true).multiple(true))]
pub(crate) struct Set {
    /// The queue's name
    queue: String,
    /// How many handlers of each group may run at once: a number, or `unlimited`
    #[arg(long, group = "settings", value_name = "LIMIT", allow_negative_numbers = true)]
    group_concurrency: Option<Limit>,
    /// How many jobs of each group may start in a period, as in `20/s` or `100 per minute`, or `unlimited`
    #[arg(long, group = "settings", value_name = "RATE")]
    group_rate: Option<Rate>,
    /// How many jobs of each group may start at once after a lull
    #[arg(long, group = "settings", value_name = "BURST", value_parser = terms::burst())]
    group_burst: Option<u32>,
    /// How many handlers of the whole queue may run at once
    #[arg(long, group = "settings", value_name = "LIMIT", allow_negative_numbers = true)]
    concurrency: Option<Limit>,
    /// How many jobs of the whole queue may start in a period
    #[arg(long, group = "settings")]
    rate: Option<Rate>,
    /// How many jobs of the whole queue may start at once after a lull
    #[arg(long, group = "settings", value_parser = terms::burst())]
    burst: Option<u32>,
    /// Accept a queue that has neither jobs nor settings
    #[arg(long)]
    create: bool,
}

#[derive(Args)]
pub(crate) struct Clear {
    /// The queue's name
    queue: String,
    /// Clear the limit of each group
    #[arg(long)]
    group_concurrency: bool,
    /// Clear the rate of each group
    #[arg(long)]
    group_rate: bool,
    /// Clear the cap on the whole queue
    #[arg(long)]
    concurrency: bool,
    /// Clear the rate of the whole queue
    #[arg(long)]
    rate: bool,
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        let name = match self {
            Self::List => return view::list(app).await,
            Self::Show { queue } => queue,
            Self::Set(set) => set.run(app).await?,
            Self::Clear(clear) => clear.run(app).await?,
            Self::Forget { queue, settings } => {
                known_queue(app, &queue, IfNew::Refuse).await?;
                let handle = app.client.queue(&queue);
                terms::forget(app, &format!("queue {queue:?}"), &settings, async |it| handle.forget_declared(it).await)
                    .await?;
                queue
            }
            Self::Pause { queue, create } => {
                known_queue(app, &queue, IfNew::create(create)).await?;
                app.client.queue(&queue).pause().await?;
                queue
            }
            Self::Resume { queue } => {
                known_queue(app, &queue, IfNew::Refuse).await?;
                app.client.queue(&queue).resume().await?;
                queue
            }
        };
        view::show(app, &name).await
    }
}

impl Set {
    async fn run(self, app: &App) -> Result<String> {
        let now = known_queue(app, &self.queue, IfNew::create(self.create)).await?;
        let in_effect = |rate: fn(&QueueInfo) -> _| now.as_ref().map(rate).map(evenkeel_core::Setting::get);
        let group_rate = terms::rate_to_set(self.group_rate, self.group_burst, in_effect(QueueInfo::group_rate))?;
        let rate = terms::rate_to_set(self.rate, self.burst, in_effect(QueueInfo::rate))?;

        let change = rate.into_iter().fold(app.client.queue(&self.queue).change(), ChangeLimits::rate);
        let change = group_rate.into_iter().fold(change, ChangeLimits::group_rate);
        let change = self.concurrency.into_iter().fold(change, ChangeLimits::concurrency);
        self.group_concurrency.into_iter().fold(change, ChangeLimits::group_concurrency).await?;
        Ok(self.queue)
    }
}

impl Clear {
    async fn run(self, app: &App) -> Result<String> {
        known_queue(app, &self.queue, IfNew::Refuse).await?;
        let flags: &[Flag] = &[
            (self.group_concurrency, ChangeLimits::clear_group_concurrency),
            (self.group_rate, ChangeLimits::clear_group_rate),
            (self.concurrency, ChangeLimits::clear_concurrency),
            (self.rate, ChangeLimits::clear_rate),
        ];
        terms::clear(app.client.queue(&self.queue).change(), flags).await?;
        Ok(self.queue)
    }
}
