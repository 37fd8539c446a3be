//! Tells a database that says no from one that is not there yet.

use std::io;

use rustls::AlertDescription as Alert;
use tokio_postgres::Error;
use tokio_postgres::error::{DbError, Severity, SqlState};

use super::{Withheld, failure};

/// Poolers use one code for refusals and outages alike, so only their words tell them apart.
const POOLER_REFUSALS: &[&str] = &[
    "(enotfound) tenant/user",
    "authentication failed",
    // Of a database or a role. Older versions of PgBouncer pass on the server's words without its code.
    "does not exist",
    "login rejected",
    "no authentication method is found",
    "no pg_hba.conf entry",
    "no such database",
    "no such user",
    "ssl required",
    "tenant or user not found",
    "unsupported startup parameter",
];

/// Whether waiting cannot cure this failure to connect: the credentials, the database's name or a
/// certificate is wrong. A server that is down, starting, full or out of reach is no refusal.
pub fn is_refusal(error: &Error) -> bool {
    if let Some(error) = error.as_db_error() {
        return is_refused_by_server(error);
    }
    if let Some(withheld) = Withheld::behind(error) {
        return matches!(withheld, Withheld::AfterRefusal(_));
    }
    if let Some(error) = failure::tls_cause(error) {
        return is_refused_in_tls(error);
    }
    if failure::is_in_handshake(error) {
        // Either the server has no TLS or the host's name is unfit for it, unless the link broke.
        return failure::io_cause(error).is_none_or(|cause| cause.kind() == io::ErrorKind::InvalidInput);
    }
    failure::is_in_login(error)
}

pub(super) fn is_wrong_password(error: &Error) -> bool {
    // PgBouncer has no code for it.
    let in_words = ["password authentication failed", "SASL authentication failed"];
    error.as_db_error().is_some_and(|error| {
        *error.code() == SqlState::INVALID_PASSWORD || in_words.iter().any(|words| error.message().contains(words))
    })
}

fn is_refused_by_server(error: &DbError) -> bool {
    match *error.code() {
        SqlState::INVALID_AUTHORIZATION_SPECIFICATION | SqlState::INVALID_PASSWORD | SqlState::INVALID_CATALOG_NAME => {
            true
        }
        // No CONNECT privilege, or bad `options`. A statement that fails so is not fatal.
        SqlState::INSUFFICIENT_PRIVILEGE
        | SqlState::CANT_CHANGE_RUNTIME_PARAM
        | SqlState::INVALID_PARAMETER_VALUE
        | SqlState::SYNTAX_ERROR
        | SqlState::UNDEFINED_OBJECT => error.parsed_severity() == Some(Severity::Fatal),
        SqlState::PROTOCOL_VIOLATION | SqlState::INTERNAL_ERROR => {
            let message = error.message().to_ascii_lowercase();
            POOLER_REFUSALS.iter().any(|words| message.contains(words))
        }
        _ => false,
    }
}

fn is_refused_in_tls(error: &rustls::Error) -> bool {
    matches!(
        error,
        rustls::Error::InvalidCertificate(_)
            // Only our own verifier makes this one.
            | rustls::Error::Other(_)
            | rustls::Error::NoCertificatesPresented
            | rustls::Error::PeerIncompatible(_)
            | rustls::Error::AlertReceived(
                Alert::AccessDenied
                    | Alert::BadCertificate
                    | Alert::CertificateExpired
                    | Alert::CertificateRequired
                    | Alert::CertificateRevoked
                    | Alert::CertificateUnknown
                    | Alert::DecryptError
                    | Alert::HandshakeFailure
                    | Alert::InsufficientSecurity
                    | Alert::NoApplicationProtocol
                    | Alert::ProtocolVersion
                    | Alert::UnknownCA
                    | Alert::UnsupportedCertificate
            )
    )
}
