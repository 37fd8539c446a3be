//! `evenkeel queue`.

mod view;

use clap::{ArgGroup, Args, Subcommand};
use evenkeel_core::{ChangeLimits, Limit, QueueInfo, Rate};
use itertools::Itertools;
use serde_json::json;
pub(crate) use view::{notes, to_json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_queue},
    output::Progress,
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
    /// Move kinds to another queue, with their waiting jobs, their schedules and all that is enqueued later
    Move {
        /// The queue that they are in
        from: String,
        /// The queue that they go to. The same queue ends an earlier move
        to: String,
        /// The kinds. Those that share a sequence move together
        #[arg(required = true, value_name = "KIND")]
        kinds: Vec<String>,
        /// Accept a new queue that has neither jobs nor settings
        #[arg(long)]
        create: bool,
    },
    /// Remove a queue that has no jobs, workers or schedules, with all its settings
    Remove {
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
    /// How many jobs of each group may be ready or scheduled before an enqueue is refused, or `unlimited`
    #[arg(long, group = "settings", value_name = "LIMIT", allow_negative_numbers = true)]
    max_waiting: Option<Limit>,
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
    /// Clear the quota of each group
    #[arg(long)]
    max_waiting: bool,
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
            Self::Move { from, to, kinds, create } => {
                known_queue(app, &to, if from == to { IfNew::Accept } else { IfNew::create(create) }).await?;
                let progress = Progress::spinner("Moving");
                app.client.queue(&from).move_kinds(&kinds, &to).await?;
                drop(progress);
                let sentence =
                    format!("Jobs of {:?} that are enqueued in {from:?} run in {to:?}.", kinds.iter().format(", "));
                return app.output.say(&json!({ "from": from, "to": to, "kinds": kinds }), sentence);
            }
            Self::Remove { queue } => {
                known_queue(app, &queue, IfNew::Refuse).await?;
                app.client.queue(&queue).remove().await?;
                return app.output.say(&json!({ "removed": queue }), format!("The queue {queue:?} is removed."));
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
        let change = self.max_waiting.into_iter().fold(change, ChangeLimits::max_waiting);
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
            (self.max_waiting, ChangeLimits::clear_max_waiting),
            (self.concurrency, ChangeLimits::clear_concurrency),
            (self.rate, ChangeLimits::clear_rate),
        ];
        terms::clear(app.client.queue(&self.queue).change(), flags).await?;
        Ok(self.queue)
    }
}
