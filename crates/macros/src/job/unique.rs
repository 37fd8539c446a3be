//! The settings that together say how a job holds its unique key.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, LitStr, Result};

use super::{expand, parse::Setting, value};

pub(super) const SETTINGS: &[&str] = &["unique_key", "unique_until", "unique_for", "debounce", "max_wait"];
const RULES: &[&str] = &["unique_until", "unique_for", "debounce"];

/// The key that all jobs of the kind have, if the type names one in place of a field.
pub(super) fn fixed_key(settings: &[Setting], has_key_field: bool) -> Result<Option<LitStr>> {
    match find(settings, "unique_key") {
        None => Ok(None),
        Some(setting) if has_key_field => Err(at(setting, "a field already names the unique key: remove one")),
        Some(setting @ Setting { value: None, .. }) => Err(at(
            setting,
            "`unique_key` goes on the field that names the key: for one key that all jobs share, write `unique_key = \"..\"`",
        )),
        Some(setting) => value::name(setting, "a fixed unique key", "all").map(Some),
    }
}

/// The `Unique` that these settings choose.
pub(super) fn rule(settings: &[Setting], has_key: bool) -> Result<Option<TokenStream>> {
    let mut rules = settings.iter().filter(|setting| RULES.iter().any(|rule| setting.name == rule));
    let (chosen, max_wait) = (rules.next(), find(settings, "max_wait"));
    if let (Some(Setting { name, .. }), Some(second)) = (chosen, rules.next()) {
        return Err(at(second, format!("`{name}` already says how long the unique key is held: remove one")));
    }
    if let Some(max_wait) = max_wait.filter(|_| find(settings, "debounce").is_none()) {
        return Err(at(max_wait, "`max_wait` bounds a debounce: add `debounce = \"..\"`, or remove it"));
    }
    let Some(setting) = chosen else { return Ok(None) };

    let rule = match setting.name.to_string().as_str() {
        "unique_until" => until(setting)?,
        "unique_for" => value::duration(setting).map(expand::duration).map(|period| quote!(for_period(#period)))?,
        _ => debounce(setting, max_wait)?,
    };
    if !has_key {
        let message = format!(
            "`{}` needs a key: put `#[job(unique_key)]` on a field, or add `unique_key = \"..\"` for one job in each group",
            setting.name
        );
        return Err(at(setting, message));
    }
    Ok(Some(quote!(::evenkeel::Unique::#rule)))
}

fn until(setting: &Setting) -> Result<TokenStream> {
    value::read(setting, "\"started\" or \"finished\"", "\"finished\"", |value| {
        match value::string(value)?.value().as_str() {
            "started" => Some(quote!(until_started())),
            "finished" => Some(quote!(until_finished())),
            _ => None,
        }
    })
}

fn debounce(debounce: &Setting, max_wait: Option<&Setting>) -> Result<TokenStream> {
    let wait = value::duration(debounce)?;
    let Some(setting) = max_wait else {
        return Err(at(debounce, "duplicates could put the job off for ever: add a bound, as in `max_wait = \"5m\"`"));
    };
    let max_wait = value::duration(setting)?;
    if max_wait < wait {
        return Err(at(setting, "`max_wait` must be at least as long as `debounce`"));
    }
    let [wait, max_wait] = [wait, max_wait].map(expand::duration);
    Ok(quote!(debounce(#wait, #max_wait)))
}

fn find<'a>(settings: &'a [Setting], name: &str) -> Option<&'a Setting> {
    settings.iter().find(|setting| setting.name == name)
}

fn at(setting: &Setting, message: impl std::fmt::Display) -> Error {
    Error::new(setting.name.span(), message)
}
