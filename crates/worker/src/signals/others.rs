//! Finds out whether the application has a handler of its own for SIGINT or SIGTERM. In doubt it has.
//!
//! Linux tells which signals were caught or ignored before we came. Later, tokio and signal-hook add their handlers to
//! the registry that has ours. That cannot be listed, but it numbers its entries, so a gap shows someone else's.
//! Any other library replaces our handler, and then nobody asks.

use std::{ffi::c_int, fs, io, sync::Arc, sync::atomic::AtomicBool};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
    low_level::unregister,
};
use tokio::signal::unix::{self, SignalKind};

/// The number of the entry after our two handlers, if nobody has made any before.
const FIRST_FREE_NUMBER: u128 = 3;

pub(super) struct OtherHandlers {
    /// A bit for each signal that had a handler or was ignored, from signal 1 on.
    before: u64,
    /// The number that our latest entry would have if all others were ones that `before` accounts for.
    last_number: Option<u128>,
}

impl OtherHandlers {
    /// Takes stock, and then calls what installs our two handlers.
    pub(super) fn beside<T>(install: impl FnOnce() -> io::Result<T>) -> io::Result<(T, Self)> {
        let before = taken_signals();
        let installed = install()?;
        // Where the system does not tell what came before, those entries count as later ones.
        let last_number = take_number().map(|number| if before.is_some() { number } else { FIRST_FREE_NUMBER });
        Ok((installed, Self { before: before.unwrap_or(0), last_number }))
    }

    pub(super) fn may_catch(&mut self, signal: c_int) -> bool {
        let other = if signal == SIGINT { SIGTERM } else { SIGINT };
        self.was_taken(signal)
            || match self.count_later_entries() {
                Some(0) => false,
                // Many applications wait for Ctrl-C alone.
                Some(1) => {
                    self.tokio_catches(signal) != Some(false)
                        || self.was_taken(other)
                        || self.tokio_catches(other) != Some(true)
                }
                _ => true,
            }
    }

    fn was_taken(&self, signal: c_int) -> bool {
        self.before & (1 << (signal - 1)) != 0
    }

    fn count_later_entries(&mut self) -> Option<u128> {
        let last_number = self.last_number.as_mut()?;
        *last_number += 1;
        take_number()?.checked_sub(*last_number)
    }

    /// tokio makes one entry for a signal, when it is first asked for it. One that this causes counts as the
    /// application's from then on, since it would hide a later one.
    fn tokio_catches(&mut self, signal: c_int) -> Option<bool> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().ok()?;
        let before = self.count_later_entries()?;
        let _stream = runtime.block_on(async { unix::signal(SignalKind::from_raw(signal)) }).ok()?;
        Some(self.count_later_entries()? == before)
    }
}

fn taken_signals() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mask = |name| u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix(name))?.trim(), 16).ok();
    Some(mask("SigCgt:")? | mask("SigIgn:")?)
}

/// Makes an entry and removes it. Only `Debug` shows its number.
fn take_number() -> Option<u128> {
    let entry = flag::register(SIGTERM, Arc::new(AtomicBool::new(false))).ok()?;
    unregister(entry);
    format!("{entry:?}").split_once("ActionId(")?.1.split_once(')')?.0.parse().ok()
}
