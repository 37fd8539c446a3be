//! The password file, whose lines are `host:port:database:user:password`.

use std::fs;
use std::path::PathBuf;

use super::Settings;

pub(crate) struct PasswordFile {
    path: PathBuf,
    database: String,
    user: String,
}

impl PasswordFile {
    /// The file to look in, unless the settings have a password.
    pub(crate) fn new(settings: &Settings) -> Option<Self> {
        if settings.get("password").is_some() {
            return None;
        }
        let path = settings.get("passfile").map(PathBuf::from).or_else(|| settings.in_home(".pgpass"))?;
        let user = settings.get("user").map(str::to_owned).or_else(|| whoami::username().ok())?;
        Some(Self { path, database: settings.get("dbname").unwrap_or(&user).to_owned(), user })
    }

    /// The password of the first line that fits. The file is read each time, since passwords are rotated.
    pub(crate) fn find(&self, host: &str, port: u16) -> Option<String> {
        let metadata = self.path.metadata().ok().filter(fs::Metadata::is_file)?;
        if is_open_to_others(&metadata) {
            tracing::warn!(path = ?self.path, "ignoring a password file that others have access to; run `chmod 600`");
            return None;
        }
        let wanted = [host, &port.to_string(), &self.database, &self.user];
        let text = fs::read(&self.path).ok()?;
        let text = String::from_utf8_lossy(&text);
        text.lines().filter(|line| !line.starts_with('#')).find_map(|line| password_in(line, wanted))
    }
}

fn password_in(mut line: &str, wanted: [&str; 4]) -> Option<String> {
    for wanted in wanted {
        line = line.strip_prefix("*:").or_else(|| after_field(line, wanted))?;
    }
    Some(characters(line).take_while(|&(_, c, escaped)| escaped || c != ':').map(|(_, c, _)| c).collect())
}

/// The rest of a line that begins with this field. A colon in it, as in an IPv6 address, need not be escaped.
fn after_field<'a>(line: &'a str, field: &str) -> Option<&'a str> {
    let mut written = characters(line);
    let fits = field.chars().all(|wanted| written.next().is_some_and(|(_, c, _)| c == wanted));
    match written.next()? {
        (at, ':', false) if fits => Some(&line[at + 1..]),
        _ => None,
    }
}

/// Each character with its place, and whether a backslash came before it.
fn characters(line: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut rest = line.char_indices();
    std::iter::from_fn(move || match rest.next()? {
        (at, '\\') => Some((at, rest.next().map_or('\\', |(_, c)| c), true)),
        (at, c) => Some((at, c, false)),
    })
}

#[cfg(unix)]
fn is_open_to_others(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o077 != 0
}

#[cfg(not(unix))]
fn is_open_to_others(_: &fs::Metadata) -> bool {
    false
}
