//! The `key=value key='a value'` form.

use super::{InvalidTarget, Pairs};

pub(super) fn split(mut text: &str) -> Result<Pairs, InvalidTarget> {
    let mut pairs = Pairs::new();
    while !text.is_empty() {
        let (key, rest) = text
            .split_once('=')
            .map(|(key, rest)| (key.trim_end(), rest.trim_start()))
            .filter(|(key, _)| !key.is_empty() && !key.contains(char::is_whitespace))
            .ok_or_else(|| {
                InvalidTarget::new(
                    "the connection string is neither a postgres:// URL nor a list of key=value \
                     pairs; in a list, put single quotes around a value that has spaces",
                )
            })?;
        let (value, rest) = take_value(rest)?;
        pairs.push((key.to_owned(), value));
        text = rest.trim_start();
    }
    Ok(pairs)
}

/// Returns the value that `text` starts with, and what follows it.
fn take_value(text: &str) -> Result<(String, &str), InvalidTarget> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match (characters.next(), quoted.is_some()) {
            (Some('\\'), _) => value.extend(characters.next()),
            (Some('\''), true) | (None, false) => break,
            (Some(space), false) if space.is_ascii_whitespace() => break,
            (Some(character), _) => value.push(character),
            (None, true) => {
                return Err(InvalidTarget::new(
                    "a quoted value has no closing quote; add one, and write a quote inside a \
                     value as \\'",
                ));
            }
        }
    }
    Ok((value, characters.as_str()))
}
