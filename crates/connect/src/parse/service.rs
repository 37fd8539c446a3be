//! Service files, in which `[name]` begins a section of `key=value` lines.

use std::path::PathBuf;
use std::{fs, io};

use super::{Environment, InvalidTarget, Settings, keys};

/// libpq's directory is fixed when it is built. These are the choices of Debian, of Red Hat and of most others.
const SYSTEM_DIRECTORIES: [&str; 3] = ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc"];

type Section = Vec<(&'static str, String)>;

/// The settings of the service that `service` names, from the user's file or else from the system's.
pub(super) fn read(settings: &Settings, environment: Environment<'_>) -> Result<Section, InvalidTarget> {
    let Some(name) = settings.get("service") else {
        return Ok(Section::new());
    };
    let own = environment("PGSERVICEFILE").map(PathBuf::from).or_else(|| settings.in_home(".pg_service.conf"));
    let directories = environment("PGSYSCONFDIR").map_or(SYSTEM_DIRECTORIES.map(String::from).into(), |one| vec![one]);
    let shared = directories.into_iter().map(|directory| PathBuf::from(directory).join("pg_service.conf"));
    for path in own.into_iter().chain(shared) {
        let unusable = |problem| InvalidTarget::new(format!("the service file {} {problem}", path.display()));
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            read => read.map_err(|error| unusable(format!("cannot be read: {error}; check its permissions")))?,
        };
        if let Some(section) = section(&String::from_utf8_lossy(&text), name) {
            // A line may hold a password, so only its number is shown.
            return section.map_err(|line| unusable(format!("has no known key=value in line {line}; correct it")));
        }
    }
    Err(settings.invalid("service", "is in no service file; add it to ~/.pg_service.conf, or set PGSERVICEFILE"))
}

/// The section of this name, if there is one, or the number of its first bad line.
fn section(text: &str, name: &str) -> Option<Result<Section, usize>> {
    let heading = format!("[{name}]");
    let mut lines = (1..).zip(text.lines().map(str::trim));
    lines.find(|(_, line)| line.starts_with(&heading))?;
    let setting = |line: &str| {
        let (key, value) = line.split_once('=')?;
        Some((keys::find(key).filter(|&key| key != "service")?, value.to_owned()))
    };
    let lines = lines.take_while(|(_, line)| !line.starts_with('['));
    let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    Some(lines.map(|(number, line)| setting(line).ok_or(number)).collect())
}
