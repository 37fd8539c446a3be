//! `evenkeel queue`.

mod view;

use clap::Subcommand;
use evenkeel_core::QueueHandle;
use itertools::Itertools;
use serde_json::json;
pub(crate) use view::{notes, to_json};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_queue},
    output::Progress,
    terms::{self, Cleared, Terms},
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
    Set {
        /// The queue's name
        queue: String,
        #[command(flatten)]
        terms: Terms<QueueHandle>,
        /// Accept a queue that has neither jobs nor settings
        #[arg(long)]
        create: bool,
    },
    /// Go back to the limits in the code: those that are named, or else all
    Clear {
        /// The queue's name
        queue: String,
        #[command(flatten)]
        cleared: Cleared<QueueHandle>,
    },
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

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        let name = match self {
            Self::List => return view::list(app).await,
            Self::Show { queue } => queue,
            Self::Set { queue, terms, create } => {
                let now = known_queue(app, &queue, IfNew::create(create)).await?;
                terms.set(app.client.queue(&queue).change(), now.map(|now| now.limits())).await?;
                queue
            }
            Self::Clear { queue, cleared } => {
                known_queue(app, &queue, IfNew::Refuse).await?;
                cleared.clear(app.client.queue(&queue).change()).await?;
                queue
            }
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
