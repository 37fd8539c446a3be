use std::process::Command;

use crate::error::{Error, Result};

/// The user that servers run as when the tests run as root, which PostgreSQL and PgBouncer refuse.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Account {
    pub(crate) name: &'static str,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
}

impl Account {
    /// `None` when the current user will do.
    pub(crate) fn for_servers() -> Result<Option<Self>> {
        if !rustix::process::geteuid().is_root() {
            return Ok(None);
        }
        match Self::named("postgres").or_else(|| Self::named("nobody")) {
            Some(account) => Ok(Some(account)),
            None => Err(Error::new(
                "PostgreSQL does not run as root, and there is no user `postgres` or `nobody` to \
                 run it as. Create one, or run the tests as another user.",
            )),
        }
    }

    fn named(name: &'static str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("id").args([flag, name]).output().ok()?;
            // macOS prints the ids of `nobody` as negative numbers.
            let id: i64 = str::from_utf8(&output.stdout).ok()?.trim().parse().ok()?;
            Some(id as u32)
        };
        Some(Self { name, uid: id("-u")?, gid: id("-g")? })
    }
}
