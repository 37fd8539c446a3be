//! Reads a connection string, its service and the environment into one value for each key.

mod keys;
mod pairs;
mod passwords;
mod service;
mod url;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use itertools::Itertools;

pub(super) use self::passwords::PasswordFile;
use super::InvalidTarget;

/// Looks up an environment variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Keys and values, in the order in which they were written.
type Pairs = Vec<(String, String)>;

/// Has no `Debug`, because it holds the password.
pub(super) struct Settings {
    values: BTreeMap<&'static str, Setting>,
    home: Option<PathBuf>,
}

struct Setting {
    text: String,
    /// What gave the value, if the string did not: the service, or an environment variable.
    origin: Option<&'static str>,
}

impl Settings {
    pub(super) fn read(text: &str, environment: Environment<'_>) -> Result<Self, InvalidTarget> {
        let mut settings = Self { values: BTreeMap::new(), home: environment("HOME").map(PathBuf::from) };
        let mut follows_secret = false;
        for (name, text) in split(unquote(text))? {
            let key = keys::find(&name).ok_or_else(|| keys::unknown(&name, follows_secret))?;
            follows_secret = keys::is_secret(key);
            settings.values.insert(key, Setting { text, origin: None });
        }
        settings.fill_from_variable("service", "PGSERVICE", environment);
        for (key, text) in service::read(&settings, environment)? {
            settings.values.entry(key).or_insert(Setting { text, origin: Some("the service") });
        }
        for &(key, name) in keys::VARIABLES {
            settings.fill_from_variable(key, name, environment);
        }
        settings.refuse_misplaced_secrets()?;
        keys::refuse_unsupported(&settings)?;
        Ok(settings)
    }

    fn fill_from_variable(&mut self, key: &'static str, name: &'static str, environment: Environment<'_>) {
        if let Some(text) = environment(name).filter(|text| !text.is_empty()) {
            self.values.entry(key).or_insert(Setting { text, origin: Some(name) });
        }
    }

    /// An empty value asks for the default, and keeps the environment from filling the gap.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        let text = self.values.get(key)?.text.as_str();
        (!text.is_empty()).then_some(text)
    }

    pub(super) fn is_in_string(&self, key: &str) -> bool {
        self.get(key).is_some() && self.origin(key).is_none()
    }

    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, InvalidTarget> {
        let Some(text) = self.get(key) else {
            return Ok(None);
        };
        if let Some(&(_, choice)) = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            return Ok(Some(choice));
        }
        let names = choices.iter().map(|(name, _)| name).join(", ");
        Err(self.invalid(key, &format!("has a value that is unknown or not supported; use one of {names}")))
    }

    pub(super) fn number(&self, key: &str, range: RangeInclusive<i32>) -> Result<Option<i32>, InvalidTarget> {
        match self.get(key).map(|text| text.trim().parse()) {
            None => Ok(None),
            Some(Ok(number)) if range.contains(&number) => Ok(Some(number)),
            Some(_) => {
                let (low, high) = range.into_inner();
                Err(self.invalid(key, &format!("must be a whole number from {low} to {high}")))
            }
        }
    }

    /// The file that `key` names, or else libpq's default in `~/.postgresql`. It need not exist.
    pub(super) fn tls_file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| Some(self.in_home(".postgresql")?.join(default)))
    }

    fn in_home(&self, name: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(name))
    }

    pub(super) fn invalid(&self, key: &str, problem: &str) -> InvalidTarget {
        InvalidTarget::new(match self.origin(key) {
            Some(origin) => format!("`{key}`, set by {origin}, {problem}"),
            None => format!("`{key}` {problem}"),
        })
    }

    fn origin(&self, key: &str) -> Option<&'static str> {
        self.values.get(key)?.origin
    }

    /// Hosts, names and paths appear in errors, so none may have swallowed a secret, as the user
    /// does in `user= password=secret`.
    fn refuse_misplaced_secrets(&self) -> Result<(), InvalidTarget> {
        for (&key, Setting { text, .. }) in &self.values {
            let text = text.to_ascii_lowercase();
            let problem = if text.contains('\0') {
                "contains a NUL character; remove it"
            } else if keys::is_secret(key) || key == "options" {
                continue;
            } else if text.contains("password=") || text.contains("://") && !key.starts_with("oauth_") {
                "contains another setting or a URL; check the separators around its value"
            } else if text.contains("-----begin") {
                "contains PEM text; save that in a file and give the file's path"
            } else {
                continue;
            };
            return Err(self.invalid(key, problem));
        }
        Ok(())
    }
}

/// Drops what a copy from a `.env` file leaves around the string.
fn unquote(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).map_or(text, str::trim)
}

fn split(text: &str) -> Result<Pairs, InvalidTarget> {
    const EXAMPLE: &str = "postgres://user:password@host:5432/database";
    if text.is_empty() {
        return Err(InvalidTarget::new(format!("the connection string is empty; give a URL such as {EXAMPLE}")));
    }
    match text.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('=') => match scheme.to_ascii_lowercase().as_str() {
            "postgres" | "postgresql" => url::split(rest),
            _ => Err(InvalidTarget::new(format!(
                "the URL must start with postgres:// or postgresql://, as in {EXAMPLE}"
            ))),
        },
        _ => pairs::split(text),
    }
}
