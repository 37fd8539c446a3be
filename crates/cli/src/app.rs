use evenkeel_core::Client;
use itertools::Itertools;

use crate::output::Output;

pub(crate) const DEFAULT_SCHEMA: &str = "evenkeel";

/// What every subcommand works with.
pub(crate) struct App {
    pub(crate) client: Client,
    pub(crate) output: Output,
}

impl App {
    /// A command to paste into a shell, in which `names` stay text whatever they hold.
    pub(crate) fn command(&self, subcommand: &str, names: &[&str], flags: &str) -> String {
        let schema = match self.client.schema() {
            DEFAULT_SCHEMA => String::new(),
            other => format!("--schema={}", shell_word(other)),
        };
        let has_dash = names.iter().any(|name| name.starts_with('-'));
        let names = names.iter().map(|name| shell_word(name)).join(" ");
        let rest = if has_dash { [flags, "--", &names] } else { [&names, flags, ""] };
        ["evenkeel", &schema, subcommand].into_iter().chain(rest).filter(|part| !part.is_empty()).join(" ")
    }
}

pub(crate) fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
