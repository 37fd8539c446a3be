//! `evenkeel resource`.

mod view;

use std::time::Duration;

use clap::{Args, Subcommand};
use evenkeel_core::{ChangeLimits, Limits, ResourceHandle, limit_kinds::Holder};

use crate::{
    app::App,
    failure::Result,
    guard::{IfNew, known_resource, known_tier},
    parse,
    terms::{self, Cleared, Terms},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the resources, or the keys of one that are in use or have settings
    List(view::List),
    /// Show how much of a resource or a key is in use, and where each of its limits is set
    Show(Target),
    /// Set limits for each key, for each key of a tier, or for one key, on every worker at once
    Set(Set),
    /// Go back to the limits in the code: those that are named, or else all
    Clear(Clear),
    /// Remove settings that code once declared, and that no live worker names. `doctor` lists them
    Forget {
        /// The resource's name
        resource: String,
        /// As in `concurrency`, `rate` or `tier.pro.rate`
        #[arg(required = true, value_name = "SETTING")]
        settings: Vec<String>,
    },
    /// Start no more jobs that use a resource, or one of its keys. Those that run go on
    Pause {
        #[command(flatten)]
        target: Target,
        /// Accept a resource that nobody has declared or set
        #[arg(long)]
        create: bool,
    },
    /// Start no job that uses a resource, or one of its keys, for a while. Of several snoozes, the longest counts
    #[command(allow_missing_positional = true)]
    Snooze {
        #[command(flatten)]
        target: Target,
        /// How long, such as `30m`
        #[arg(value_parser = parse::duration)]
        duration: Duration,
    },
    /// End the pause and the snooze of a resource, or of one of its keys
    Resume(Target),
}

#[derive(Args)]
pub(crate) struct Target {
    /// The resource's name
    resource: String,
    /// One of its keys, which is `*` for the jobs that give none
    #[arg(value_parser = parse::key, allow_negative_numbers = true)]
    key: Option<String>,
}

#[derive(Args)]
pub(crate) struct Set {
    #[command(flatten)]
    target: Target,
    /// Set them for each key of this tier
    #[arg(long, conflicts_with = "key")]
    tier: Option<String>,
    #[command(flatten)]
    terms: Terms<ResourceHandle>,
    /// Accept a resource or a tier that nothing uses yet
    #[arg(long)]
    create: bool,
}

#[derive(Args)]
pub(crate) struct Clear {
    #[command(flatten)]
    target: Target,
    /// Clear those of this tier
    #[arg(long, conflicts_with = "key")]
    tier: Option<String>,
    #[command(flatten)]
    cleared: Cleared<ResourceHandle>,
}

impl Command {
    pub(crate) async fn run(self, app: &App) -> Result {
        let target = match self {
            Self::List(list) => return list.run(app).await,
            Self::Show(target) => {
                known_resource(app, &target.resource, IfNew::Refuse).await?;
                target
            }
            Self::Set(set) => set.run(app).await?,
            Self::Clear(Clear { target, tier, cleared }) => {
                cleared.clear(target.change(app, tier.as_deref(), IfNew::Refuse).await?).await?;
                target
            }
            Self::Forget { resource, settings } => {
                known_resource(app, &resource, IfNew::Refuse).await?;
                let (handle, owner) = (app.client.resource(&resource), format!("resource {resource:?}"));
                terms::forget(app, &owner, &settings, async |it| handle.forget_declared(it).await).await?;
                Target { resource, key: None }
            }
            Self::Pause { target, create } => {
                target.change(app, None, IfNew::create(create)).await?.pause().await?;
                target
            }
            Self::Snooze { target, duration } => {
                target.change(app, None, IfNew::Refuse).await?.snooze(duration).await?;
                target
            }
            Self::Resume(target) => {
                target.change(app, None, IfNew::Refuse).await?.resume().await?;
                target
            }
        };
        match &target.key {
            Some(key) => view::show_key(app, &target.resource, key).await,
            None => view::show(app, &target.resource).await,
        }
    }
}

impl Target {
    async fn change(&self, app: &App, tier: Option<&str>, if_new: IfNew) -> Result<ChangeLimits> {
        known_resource(app, &self.resource, if_new).await?;
        let resource = app.client.resource(&self.resource);
        Ok(match (&self.key, tier) {
            (Some(key), _) => resource.key(key).change(),
            (None, Some(tier)) => known_tier(app, tier, if_new).await.map(|()| resource.tier(tier).change())?,
            (None, None) => resource.change(),
        })
    }
}

impl Set {
    async fn run(self, app: &App) -> Result<Target> {
        let change = self.target.change(app, self.tier.as_deref(), IfNew::create(self.create)).await?;
        self.terms.set(change, self.in_effect(app).await?).await?;
        Ok(self.target)
    }

    async fn in_effect(&self, app: &App) -> Result<Option<Limits>> {
        let resource = app.client.resource(&self.target.resource);
        if let Some(key) = &self.target.key {
            return Ok(Some(resource.key(key).get().await?.limits()));
        }
        let tier = resource.tiers().await?.into_iter().find(|tier| Some(tier.name()) == self.tier.as_deref());
        let of_each_key = resource.get().await?.map(|resource| resource.limits());
        Ok(tier.map(|tier| tier.limits(Holder::Key)).or(of_each_key))
    }
}
