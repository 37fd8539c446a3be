//! The flags of `set` and `clear`, one for each kind of limit. Each value is checked as it is read, and so before anything is changed.

use std::marker::PhantomData;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, Command, FromArgMatches, builder::TypedValueParser};
use evenkeel_core::{
    ChangeLimits, Error, GroupHandle, Limits, QueueHandle, Rate, ResourceHandle,
    limit_kinds::{Amount, Holder, MOST_WEIGHT, Term, Unit},
};

use crate::{
    app::App,
    failure::{Failure, Result},
};

/// What a command changes. Clap asks a type for its flags, so this must be one.
pub(crate) trait Subject {
    const HOLDER: Holder;
}

impl Subject for QueueHandle {
    const HOLDER: Holder = Holder::Queue;
}

impl Subject for GroupHandle {
    const HOLDER: Holder = Holder::Group;
}

impl Subject for ResourceHandle {
    const HOLDER: Holder = Holder::Resource;
}

/// The flags of `set`, or of `clear`, as they were given.
pub(crate) struct Terms<S, const ARE_TO_CLEAR: bool = false>(ArgMatches, PhantomData<S>);
pub(crate) type Cleared<S> = Terms<S, true>;

impl<S: Subject> Terms<S> {
    /// Sets those that are given. A burst alone goes with the rate that is in effect.
    pub(crate) async fn set(&self, mut change: ChangeLimits, in_effect: Option<Limits>) -> Result {
        for term in S::HOLDER.terms() {
            let mut amount = self.0.get_one::<Amount>(&term.flag()).copied();
            if let Some(&burst) = burst_flag(term).and_then(|flag| self.0.get_one::<u32>(flag.get_id().as_str())) {
                amount = Some(with_burst(amount.or_else(|| amount_of(term, in_effect.as_ref()?)), burst)?);
            }
            if amount.is_some() {
                change = change.term(term, amount);
            }
        }
        Ok(change.await?)
    }
}

impl<S: Subject> Cleared<S> {
    /// Clears those that are named, or else all.
    pub(crate) async fn clear(&self, change: ChangeLimits) -> Result {
        let is_named = |term: Term| self.0.get_flag(&term.flag());
        let chosen = S::HOLDER.terms().filter(|&term| is_named(term) || !S::HOLDER.terms().any(is_named));
        Ok(chosen.fold(change, |change, term| change.term(term, None)).await?)
    }
}

/// A tier without limits of its own has those that its queue gives each group, and they come first.
fn amount_of(term: Term, limits: &Limits) -> Option<Amount> {
    let is_inherited = |other: Term| other.kind == term.kind && term.holder != Holder::Queue;
    limits.iter().find(|(other, _)| *other == term || is_inherited(*other)).map(|(_, setting)| setting.get())
}

fn with_burst(rate: Option<Amount>, burst: u32) -> Result<Amount> {
    match rate.map(Amount::rate) {
        None | Some(Rate::UNLIMITED) => {
            Err(Failure::usage("a burst needs a rate, and there is none: give one, such as `20/s`"))
        }
        Some(rate) => Ok(Amount::Rate(rate.with_burst(burst))),
    }
}

/// A resource counts costs where the others count jobs.
fn meaning(term: Term) -> String {
    match term.kind.about().meaning.split_once("{}") {
        Some((_, rule)) if term.holder == Holder::Resource => format!("The cost that{rule} under a key"),
        _ => term.kind.about().meaning.replace("{}", &term.holder.to_string()),
    }
}

fn amount_flag(term: Term) -> Arg {
    let (flag, meaning) = (Arg::new(term.flag()).long(term.flag()), meaning(term));
    match term.kind.about().unit {
        Unit::Count => (flag.value_name("LIMIT").allow_negative_numbers(true))
            .value_parser(|text: &str| text.parse().map(Amount::Count))
            .help(format!("{meaning}: a number, or `unlimited`")),
        Unit::Rate => (flag.value_name("RATE"))
            .value_parser(|text: &str| text.parse().map(Amount::Rate))
            .help(format!("{meaning}, as in `20/s` or `100 per minute`, or `unlimited`")),
        Unit::Weight => (flag.value_name("WEIGHT"))
            .value_parser(clap::value_parser!(u32).range(1..=i64::from(MOST_WEIGHT)).map(Amount::Weight))
            .help(format!("{meaning}, from 1 to {MOST_WEIGHT}")),
    }
}

/// Each rate has one beside its own flag.
fn burst_flag(term: Term) -> Option<Arg> {
    let name = term.flag().replace("rate", "burst");
    let help = meaning(term).replace("in a period", "at once after a lull");
    let flag = Arg::new(&name).long(name).value_name("BURST").help(help);
    (term.kind.about().unit == Unit::Rate).then(|| flag.value_parser(clap::value_parser!(u32).range(1..=1_000_000_000)))
}

fn clear_flag(term: Term) -> Arg {
    let help = format!("Clear the {} of {}", term.kind.about().noun, term.holder);
    Arg::new(term.flag()).long(term.flag()).action(ArgAction::SetTrue).help(help)
}

impl<S: Subject, const ARE_TO_CLEAR: bool> Args for Terms<S, ARE_TO_CLEAR> {
    fn augment_args(command: Command) -> Command {
        if ARE_TO_CLEAR {
            return command.args(S::HOLDER.terms().map(clear_flag));
        }
        let flags = S::HOLDER.terms().flat_map(|term| [amount_flag(term)].into_iter().chain(burst_flag(term)));
        let command = command.group(ArgGroup::new("settings").required(true).multiple(true));
        command.args(flags.map(|flag| flag.group("settings")))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S, const ARE_TO_CLEAR: bool> FromArgMatches for Terms<S, ARE_TO_CLEAR> {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        Ok(Self(matches.clone(), PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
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
