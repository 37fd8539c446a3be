//! A key in a flag, or in a job's JSON.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A string, or a whole number with all its digits.
#[derive(Clone)]
pub(super) struct Key(pub(super) String);

impl Key {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        crate::parse::key(text).map(Self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(field: D) -> std::result::Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(field)?.get();
        let is_whole = raw.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        let key = if is_whole { Some(raw.to_owned()) } else { serde_json::from_str::<String>(raw).ok() };
        let refusal = || serde::de::Error::custom("a key must be a string that is not empty, a whole number or null");
        key.filter(|key| !key.is_empty()).map(Self).ok_or_else(refusal)
    }
}
