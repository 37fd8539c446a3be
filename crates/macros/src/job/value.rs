//! Reads the value of each setting. The bounds are those that `Kind` is held to at run time.

use std::{ops::RangeInclusive, time::Duration};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, ExprLit, ExprPath, ExprUnary, Ident, Lit, LitStr, Result, UnOp};

use super::{duration, parse::Setting};
use crate::derive::check_name;

pub(super) fn name(setting: &Setting, what: &str, example: &str) -> Result<LitStr> {
    let name = read(setting, "a string", &format!("{example:?}"), string)?;
    check_name(&name, what)?;
    Ok(name)
}

pub(super) fn aliases(setting: &Setting) -> Result<Vec<LitStr>> {
    let aliases: Vec<_> = read(setting, "a list of strings", "[\"old_name\"]", |value| match ungrouped(value) {
        Expr::Array(array) => array.elems.iter().map(string).collect(),
        _ => None,
    })?;
    aliases.iter().try_for_each(|alias| check_name(alias, "an alias"))?;
    Ok(aliases)
}

pub(super) fn number<T>(setting: &Setting, range: RangeInclusive<T>, in_words: &str) -> Result<TokenStream>
where
    T: TryFrom<i64> + PartialOrd + ToTokens,
{
    let in_range = |value: &Expr| integer::<T>(value).filter(|number| range.contains(number));
    read(setting, &format!("a number from {in_words}"), "5", in_range).map(T::into_token_stream)
}

pub(super) fn switch(setting: &Setting) -> Result<TokenStream> {
    flag(setting).map(|()| quote!(true))
}

pub(super) fn timeout(setting: &Setting) -> Result<Option<Duration>> {
    let text = read(setting, "a duration in quotes", "\"10m\"", string)?;
    duration::timeout(&text.value()).map_err(|message| Error::new(text.span(), message))
}

pub(crate) fn duration(setting: &Setting) -> Result<Duration> {
    let text = read(setting, "a duration in quotes", "\"10m\"", string)?;
    duration::parse(&text.value()).map_err(|message| Error::new(text.span(), message))
}

pub(super) fn function(setting: &Setting) -> Result<ExprPath> {
    read(setting, "the path of an async function, without quotes", "export", path)
}

/// The kind of the job that follows the death of a `job`.
pub(super) fn follow_up(setting: &Setting, job: &Ident) -> Result<TokenStream> {
    let follow_up = read(setting, "the type of another job, without quotes", "ExportFailed", path)?;
    if follow_up.path.is_ident(job) || follow_up.path.is_ident("Self") {
        let message = "a job cannot follow its own death, or it would never stay dead: name another job's type";
        return Err(Error::new_spanned(follow_up, message));
    }
    Ok(quote!(&<#follow_up as ::evenkeel::Job>::KIND))
}

pub(super) fn flag(Setting { name, value, .. }: &Setting) -> Result<()> {
    match value {
        None => Ok(()),
        Some(value) => {
            let message = format!("`{name}` takes no value: write it alone, or leave it out");
            Err(Error::new_spanned(value, message))
        }
    }
}

pub(crate) fn read<T>(
    Setting { name, value, .. }: &Setting,
    expected: &str,
    example: &str,
    convert: impl FnOnce(&Expr) -> Option<T>,
) -> Result<T> {
    value.as_ref().and_then(convert).ok_or_else(|| {
        let message = format!("`{name}` takes {expected}, as in `{name} = {example}`");
        match value {
            Some(value) => Error::new_spanned(value, message),
            None => Error::new(name.span(), message),
        }
    })
}

pub(super) fn string(value: &Expr) -> Option<LitStr> {
    match ungrouped(value) {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.clone()),
        _ => None,
    }
}

pub(super) fn path(value: &Expr) -> Option<ExprPath> {
    match ungrouped(value) {
        Expr::Path(path) => Some(path.clone()),
        _ => None,
    }
}

pub(crate) fn integer<T: TryFrom<i64>>(value: &Expr) -> Option<T> {
    let number: i64 = match ungrouped(value) {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok()?,
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) => integer::<i64>(expr)?.checked_neg()?,
        _ => return None,
    };
    number.try_into().ok()
}

/// Looks through the invisible group around a value that came from a `macro_rules!` argument.
fn ungrouped(value: &Expr) -> &Expr {
    match value {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => value,
    }
}
