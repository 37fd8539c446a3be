//! Turns settings into a job's declaration, or finds the first mistake.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Error, ExprPath, Ident, LitStr, Result};

use super::{
    expand::optional_duration,
    parse::{Attributes, FieldSetting, Setting},
    unique,
    uses::Use,
    value,
};
use crate::{
    derive::{Key, at, is_among},
    message::Subscriber,
};

type ReadArgument = fn(&Setting) -> Result<TokenStream>;

/// The settings that each become a call of `Kind::with_<name>`, with how its argument is read.
const KIND_OPTIONS: &[(&str, ReadArgument)] = &[
    ("queue", |it| value::name(it, "a queue", "exports").map(|queue| quote!(#queue))),
    ("aliases", |it| value::aliases(it).map(|aliases| quote!(&[#(#aliases),*]))),
    ("max_attempts", |it| value::number(it, 1..=1_000_000_u32, "1 to 1,000,000")),
    ("timeout", |it| value::timeout(it).map(optional_duration)),
    ("priority", |it| value::number(it, i16::MIN..=i16::MAX, "-32,768 to 32,767")),
    ("deadline", |it| value::duration(it).map(Some).map(optional_duration)),
    ("keep_running", value::switch),
    ("hold_sequence", value::switch),
    ("at_most_once", value::switch),
];
/// The type also takes these, and `unique::SETTINGS`.
const OTHER_SETTINGS: &[&str] = &["kind", "on_dead", "uses", "subscribe", "handler"];
/// Each marks the field that gives the job that key, and is also the name of `Job`'s method for it.
const FIELD_SETTINGS: &[&str] = &["group", "sequence", "unique_key"];

pub(super) struct Job<'a> {
    pub(super) kind: LitStr,
    /// Departures from the defaults, which only `Kind` knows: each name with its argument.
    pub(super) options: Vec<(&'static str, TokenStream)>,
    pub(super) subscriber: Option<Subscriber>,
    pub(super) keys: Vec<Key<'a>>,
    pub(super) fixed_unique_key: Option<LitStr>,
    pub(super) uses: Vec<Use>,
    pub(super) handler: Option<ExprPath>,
}

pub(super) fn job<'a>(input: &DeriveInput, attributes: &Attributes<'a>) -> Result<Job<'a>> {
    if let Some(parameter) = input.generics.params.first() {
        let message = "a job cannot be generic or borrow: its kind names one type to decode into";
        return Err(Error::new_spanned(parameter, message));
    }

    let (mut kind, mut handler, mut subscriber) = (None, None, None);
    let (mut options, mut uses) = (Vec::new(), Vec::new());
    for (index, setting) in attributes.on_type.iter().enumerate() {
        let name = &setting.name;
        if name != "uses" && attributes.on_type[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(at(name, format!("`{name}` is set twice: remove one")));
        }
        match name.to_string().as_str() {
            "kind" => kind = Some(value::name(setting, "a kind", "export")?),
            "subscribe" => subscriber = Some(Subscriber::new(input, name, setting.value.as_ref())?),
            "on_dead" => options.push(("on_dead", value::follow_up(setting, &input.ident)?)),
            "uses" => Use::read(input, setting)?.add_to(&mut uses)?,
            "handler" => handler = Some(value::function(setting)?),
            _ if is_among(name, unique::SETTINGS) => {}
            _ => match KIND_OPTIONS.iter().find(|(option, _)| name == option) {
                Some(&(option, read)) => options.push((option, read(setting)?)),
                None => return Err(unknown_on_type(name)),
            },
        }
    }
    let keys = keys(&attributes.on_fields)?;
    if let Some(Setting { name, .. }) = attributes.in_variants.first() {
        return Err(in_variant(name));
    }

    one_attempt_at_most(&attributes.on_type)?;
    fit_for_a_subscriber(&attributes.on_type)?;

    let has_key_field = keys.iter().any(|key| key.setting == "unique_key");
    let fixed_unique_key = unique::fixed_key(&attributes.on_type, has_key_field)?;
    let rule = unique::rule(&attributes.on_type, has_key_field || fixed_unique_key.is_some())?;
    options.extend(rule.map(|rule| ("unique", rule)));

    // Last, because a kind that is misspelt or misplaced has a better message above.
    let kind = kind.ok_or_else(|| missing_kind(&input.ident))?;
    if let Some(aliases) = attributes.on_type.iter().find(|setting| setting.name == "aliases") {
        distinct_names(&kind, &value::aliases(aliases)?)?;
    }
    Ok(Job { kind, options, subscriber, keys, fixed_unique_key, uses, handler })
}

fn type_settings() -> Vec<&'static str> {
    let options = KIND_OPTIONS.iter().map(|(name, _)| name);
    OTHER_SETTINGS.iter().chain(options).chain(unique::SETTINGS).copied().collect()
}

/// Some settings take effect in the enqueue, which a published message does not pass through.
fn fit_for_a_subscriber(settings: &[Setting]) -> Result<()> {
    let mut names = settings.iter().map(|setting| &setting.name);
    let subscribes = names.clone().any(|name| name == "subscribe");
    match names.find(|&name| subscribes && (name == "deadline" || is_among(name, unique::SETTINGS))) {
        Some(name) => Err(at(name, format!("`{name}` does not apply to the jobs of published messages: remove it"))),
        None => Ok(()),
    }
}

fn one_attempt_at_most(settings: &[Setting]) -> Result<()> {
    let attempts = settings.iter().find(|setting| setting.name == "max_attempts");
    let has_retries = attempts.and_then(|setting| value::integer::<u32>(setting.value.as_ref()?)) > Some(1);
    match settings.iter().find(|setting| has_retries && setting.name == "at_most_once") {
        Some(Setting { name, .. }) => {
            Err(at(name, "an `at_most_once` job never gets a second attempt: remove it, or `max_attempts`"))
        }
        None => Ok(()),
    }
}

fn keys<'a>(settings: &[FieldSetting<'a>]) -> Result<Vec<Key<'a>>> {
    let mut keys: Vec<Key<'a>> = Vec::new();
    for FieldSetting { member, ty, setting } in settings {
        let name = &setting.name;
        if !is_among(name, FIELD_SETTINGS) {
            return Err(unknown_on_field(name));
        }
        value::flag(setting)?;
        Key { setting: name.clone(), member: member.clone(), ty }.add_to(&mut keys, "a job")?;
    }
    Ok(keys)
}

fn distinct_names(kind: &LitStr, aliases: &[LitStr]) -> Result<()> {
    let mut names = vec![kind.value()];
    for alias in aliases {
        let name = alias.value();
        if names.contains(&name) {
            let message = format!("{name:?} is already a name of this kind: remove the alias");
            return Err(Error::new(alias.span(), message));
        }
        names.push(name);
    }
    Ok(())
}

fn missing_kind(job: &Ident) -> Error {
    let message = format!("`{job}` needs a kind, the name that its jobs are stored under: add `#[job(kind = \"..\")]`");
    at(job, message)
}

fn unknown_on_type(name: &Ident) -> Error {
    if is_among(name, FIELD_SETTINGS) {
        return at(name, format!("`{name}` goes on a field: put `#[job({name})]` on the one that names the {name}"));
    }
    let known = type_settings();
    let advice = did_you_mean(name, &known).unwrap_or(format!("expected one of `{}`", known.join("`, `")));
    at(name, format!("unknown setting `{name}`: {advice}"))
}

fn unknown_on_field(name: &Ident) -> Error {
    if is_among(name, &type_settings()) {
        return at(name, format!("`{name}` goes on the type, not on a field"));
    }
    let all = FIELD_SETTINGS.join("`, `");
    let advice = did_you_mean(name, FIELD_SETTINGS).unwrap_or(format!("a field takes only `{all}`"));
    at(name, format!("unknown setting `{name}`: {advice}"))
}

fn in_variant(name: &Ident) -> Error {
    if is_among(name, FIELD_SETTINGS) {
        return at(name, format!("an enum cannot have a {name} field: wrap it in a struct that has one"));
    }
    at(name, "an enum is one kind of job: its settings go on the enum itself")
}

fn did_you_mean(name: &Ident, known: &[&str]) -> Option<String> {
    const SIMILAR: f64 = 0.75;
    let name = match name.to_string().to_lowercase().as_str() {
        // What other job libraries call them.
        "name" | "type" => "kind".to_owned(),
        "attempts" | "retry" | "retries" | "max_retries" => "max_attempts".to_owned(),
        "unique" | "singleton_key" | "job_key" | "dedupe" => "unique_key".to_owned(),
        "use" | "resource" | "resources" => "uses".to_owned(),
        "expires_in" | "ttl" => "deadline".to_owned(),
        other => other.to_owned(),
    };
    let (_, closest) = known
        .iter()
        .map(|known| (strsim::jaro_winkler(&name, known), known))
        .filter(|(similarity, _)| *similarity > SIMILAR)
        .max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    Some(format!("did you mean `{closest}`?"))
}
