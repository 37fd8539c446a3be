use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::error::{Error, Result};

/// Where Debian and Homebrew keep one directory for each version, and how its name begins.
const PACKAGE_ROOTS: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
];

/// The directory that holds `initdb` and `postgres`.
pub(super) fn find() -> Result<PathBuf> {
    static FOUND: LazyLock<Result<PathBuf>> = LazyLock::new(|| match env::var_os("PG_BIN") {
        Some(directory) if !directory.is_empty() => chosen(directory.as_ref()),
        _ => newest(),
    });
    FOUND.clone()
}

fn chosen(directory: &Path) -> Result<PathBuf> {
    path::absolute(directory).ok().filter(|it| has_server(it)).ok_or_else(|| {
        Error::new(format!(
            "PG_BIN is {}, which does not hold `initdb` and `postgres`. Point it at PostgreSQL's \
             `bin` directory, or unset it to use the newest one installed.",
            directory.display()
        ))
    })
}

fn newest() -> Result<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(packaged())
        // A directory on PATH may link to the server alone, without the tools that lie beside it.
        .filter_map(|it| Some(it.join("postgres").canonicalize().ok()?.parent()?.to_owned()))
        .filter(|directory| has_server(directory))
        .filter_map(|directory| Some((major_version(&directory)?, directory)))
        .min_by_key(|(version, _)| std::cmp::Reverse(*version))
        .map(|(_, directory)| directory)
        .ok_or_else(|| {
            Error::new(
                "found no PostgreSQL server on this machine. Install one (`apt-get install \
                 postgresql` or `brew install postgresql@18`), or set PG_BIN to the directory that \
                 holds `initdb` and `postgres`.",
            )
        })
}

fn packaged() -> impl Iterator<Item = PathBuf> {
    PACKAGE_ROOTS.into_iter().flat_map(|(root, prefix)| {
        let entries = fs::read_dir(root).into_iter().flatten().flatten();
        entries
            .filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
            .map(|entry| entry.path().join("bin"))
    })
}

fn has_server(directory: &Path) -> bool {
    directory.join("initdb").is_file() && directory.join("postgres").is_file()
}

/// Reads `postgres (PostgreSQL) 15.18 (Debian ...)` or `postgres (PostgreSQL) 19beta1`.
fn major_version(directory: &Path) -> Option<u32> {
    let output = Command::new(directory.join("postgres")).arg("--version").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.split(|it: char| !it.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}
