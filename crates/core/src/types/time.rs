//! Times in JSON.

use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp, civil, fmt::temporal::Pieces};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// For serde's `with`.
pub(crate) mod required {
    use super::*;

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(column: D) -> Result<SystemTime, D::Error> {
        parse(&String::deserialize(column)?).map_err(de::Error::custom)
    }

    pub(crate) fn serialize<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
        write(*time).serialize(serializer)
    }
}

/// The same for a time that may be null.
pub(crate) mod optional {
    use super::*;

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(column: D) -> Result<Option<SystemTime>, D::Error> {
        Option::<String>::deserialize(column)?.as_deref().map(parse).transpose().map_err(de::Error::custom)
    }

    pub(crate) fn serialize<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
        time.map(write).serialize(serializer)
    }
}

/// In RFC 3339, with microseconds.
pub(crate) fn write(time: SystemTime) -> String {
    format!("{:.6}", Timestamp::try_from(time).unwrap_or(Timestamp::MAX))
}

/// A `jiff::Timestamp` ends a day before the last time for which a job can be scheduled.
pub(crate) fn parse(text: &str) -> Result<SystemTime, jiff::Error> {
    let pieces = Pieces::parse(text)?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = SignedDuration::from_secs(pieces.to_numeric_offset().map_or(0, |offset| offset.seconds().into()));
    let since_1970 = local.duration_since(civil::date(1970, 1, 1).at(0, 0, 0, 0)) - offset;
    Ok(SystemTime::UNIX_EPOCH + Duration::try_from(since_1970).unwrap_or_default())
}
