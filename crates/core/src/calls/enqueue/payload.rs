//! Payloads that the database can store, and that a handler can read.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use crate::{Error, types::json};

pub(crate) fn encode<J: Serialize + DeserializeOwned>(job: &J) -> Result<String, Error> {
    let payload = json::encode(job).map_err(refused)?;
    // JSON has no NaN or infinity. They are written as null, which the handler could never read.
    if payload.contains("null") {
        json::decode::<J>("payload", &payload)
            .map_err(|fault| Error::invalid(format!("{fault} (NaN and infinity are written as null)")))?;
    }
    Ok(payload)
}

/// Holds JSON that someone else wrote to the same limits, without respelling it.
pub(crate) fn check(text: &str) -> Result<String, Error> {
    let not_json = |fault: serde_json::Error| refused(format!("is not JSON: {fault}"));
    let raw: &RawValue = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(not_json)?;
    let payload = json::encode(raw).map_err(refused)?;
    // Only decoding a string finds half a surrogate pair, which neither a handler nor `jsonb` can read.
    if payload.contains(r"\ud") || payload.contains(r"\uD") {
        serde_json::from_str::<Value>(&payload).map_err(not_json)?;
    }
    Ok(payload)
}

fn refused(fault: String) -> Error {
    Error::invalid(format!("the payload {fault}"))
}
