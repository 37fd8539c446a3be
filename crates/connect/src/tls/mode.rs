//! `sslmode`, and the other drivers' keys that say the same thing.

use tokio_postgres::config::SslNegotiation;

use crate::{InvalidTarget, Settings};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
    ("no-verify", Mode::Require),
];

const SWITCHES: &[(&str, Mode)] =
    &[("true", Mode::Require), ("1", Mode::Require), ("false", Mode::Disable), ("0", Mode::Disable)];

impl Mode {
    /// Where several keys speak, the strongest wins.
    pub(super) fn read(settings: &Settings) -> Result<Self, InvalidTarget> {
        let ssl = settings.choice("ssl", &[SWITCHES, MODES].concat())?;
        let mut mode = settings.choice("sslmode", MODES)?.max(ssl);

        let obsolete = settings.choice("requiressl", &[("0", None), ("1", Some(Self::Require))])?;
        if settings.is_in_string("requiressl") || mode.is_none() {
            mode = mode.max(obsolete.flatten());
        }
        let prisma = [("accept_invalid_certs", None), ("strict", Some(Self::VerifyFull))];
        mode = mode.max(settings.choice("sslaccept", &prisma)?.flatten());

        match (settings.get("sslrootcert"), mode) {
            (Some("system"), None | Some(Self::VerifyFull)) => Ok(Self::VerifyFull),
            (Some("system"), Some(_)) => Err(settings.invalid(
                "sslrootcert",
                "is `system`, which proves nothing unless the host's name is checked; use \
                 sslmode=verify-full",
            )),
            _ => Ok(mode.unwrap_or(Self::Prefer)),
        }
    }

    pub(super) fn negotiation(self, settings: &Settings) -> Result<SslNegotiation, InvalidTarget> {
        let choices = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        match settings.choice("sslnegotiation", &choices)? {
            Some(SslNegotiation::Direct) if self < Self::Require => Err(settings.invalid(
                "sslnegotiation",
                "is `direct`, which cannot fall back to plain text; use sslmode=require or stronger",
            )),
            choice => Ok(choice.unwrap_or_default()),
        }
    }
}
