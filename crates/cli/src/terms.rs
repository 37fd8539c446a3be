//! The flags of `set` and `clear`. Each value is checked as it is read, and so before anything is changed.

use clap::{ArgGroup, Args, builder::RangedU64ValueParser};
use evenkeel_core::{ChangeLimits, Error, Limit, Rate};

use crate::{
    app::App,
    failure::{Failure, Result},
};

/// What a group gets, by itself or from its tier.
#[derive(Args)]
#[command(group = ArgGroup::new("settings").required(true).multiple(true))]
pub(crate) struct Terms {
    /// How many of a group's handlers may run at once: a number, or `unlimited`
    #[arg(long, group = "settings", value_name = "LIMIT", allow_negative_numbers = true)]
    concurrency: Option<Limit>,

    /// How many of a group's jobs may start in a period, as in `20/s` or `100 per minute`, or `unlimited`
    #[arg(long, group = "settings")]
    rate: Option<Rate>,

    /// How many may start at once after a lull
    #[arg(long, group = "settings", value_parser = burst())]
    burst: Option<u32>,

    /// How many shares of slot time a group gets, from 1 to 1000
    #[arg(long, group = "settings", value_parser = clap::value_parser!(u32).range(1..=1000))]
    weight: Option<u32>,
    /// How many of a group's jobs may be ready or scheduled before an enqueue is refused, or `unlimited`
    #[arg(long, group = "settings", value_name = "LIMIT", allow_negative_numbers = true)]
    max_waiting: Option<Limit>,
}

impl Terms {
    /// Sets those that are given. `in_effect` is the rate that holds now.
    pub(crate) async fn set(&self, change: ChangeLimits, in_effect: Option<Rate>) -> Result {
        let change = self.concurrency.into_iter().fold(change, ChangeLimits::concurrency);
        let change = rate_to_set(self.rate, self.burst, in_effect)?.into_iter().fold(change, ChangeLimits::rate);
        let change = self.max_waiting.into_iter().fold(change, ChangeLimits::max_waiting);
        Ok(self.weight.into_iter().fold(change, ChangeLimits::weight).await?)
    }
}

/// Which of the [`Terms`] to clear.
#[derive(Args)]
pub(crate) struct Cleared {
    /// Clear the limit
    #[arg(long)]
    concurrency: bool,

    /// Clear the rate and its burst
    #[arg(long)]
    rate: bool,

    /// Clear the weight
    #[arg(long)]
    weight: bool,
    /// Clear the quota
    #[arg(long)]
    max_waiting: bool,
}

impl Cleared {
    pub(crate) async fn clear(&self, change: ChangeLimits) -> Result {
        let flags: &[Flag] = &[
            (self.concurrency, ChangeLimits::clear_concurrency),
            (self.rate, ChangeLimits::clear_rate),
            (self.weight, ChangeLimits::clear_weight),
            (self.max_waiting, ChangeLimits::clear_max_waiting),
        ];
        clear(change, flags).await
    }
}

/// Whether a flag of `clear` is given, and what it clears.
pub(crate) type Flag = (bool, fn(ChangeLimits) -> ChangeLimits);

/// Clears the settings whose flags are given, or else all.
pub(crate) async fn clear(change: ChangeLimits, flags: &[Flag]) -> Result {
    let is_all = !flags.iter().any(|(is_given, _)| *is_given);
    let chosen = flags.iter().filter(|(is_given, _)| *is_given || is_all);
    Ok(chosen.fold(change, |change, (_, clear)| clear(change)).await?)
}

/// Forgets each of the declared settings of `owner`, which is a queue or a resource in words.
pub(crate) async fn forget(
    app: &App,
    owner: &str,
    settings: &[String],
    forget_one: impl AsyncFn(&str) -> std::result::Result<bool, Error>,
) -> Result {
    for setting in settings {
        if !forget_one(setting).await? {
            let message =
                format!("the {owner} has no declared setting {setting:?}. `evenkeel doctor` lists those to forget");
            return Err(Failure::not_found(message));
        }
        app.output.note(format!("Forgot {setting}."));
    }
    Ok(())
}

pub(crate) fn burst() -> RangedU64ValueParser<u32> {
    (1..=1_000_000_000).into()
}

/// The rate to set, if any. A burst alone goes with the rate that is in effect.
pub(crate) fn rate_to_set(rate: Option<Rate>, burst: Option<u32>, in_effect: Option<Rate>) -> Result<Option<Rate>> {
    let Some(burst) = burst else { return Ok(rate) };
    match rate.or(in_effect) {
        None | Some(Rate::UNLIMITED) => {
            Err(Failure::usage("a burst needs a rate, and there is none: give one, such as `20/s`"))
        }
        Some(rate) => Ok(Some(rate.with_burst(burst))),
    }
}
