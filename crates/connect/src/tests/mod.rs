mod dialing;
mod reading;
mod secrets;

use super::{InvalidTarget, Target};

/// Parses with only these variables set, whatever the machine's environment holds.
fn parse_with(text: &str, variables: &[(&str, &str)]) -> Result<Target, InvalidTarget> {
    Target::parse_in(text, &|name| {
        let (_, value) = variables.iter().find(|(variable, _)| *variable == name)?;
        Some((*value).to_owned())
    })
}

#[track_caller]
fn parse(text: &str) -> Target {
    parse_with(text, &[]).unwrap_or_else(|error| panic!("{text}: {error}"))
}
