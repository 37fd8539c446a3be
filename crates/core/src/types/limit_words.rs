//! Limits and rates in configuration files, where they are written as the command takes them.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Limit, Rate};

/// Writes a number, or `"unlimited"`.
impl Serialize for Limit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.get() {
            Some(handlers) => handlers.serialize(serializer),
            None => serializer.collect_str(self),
        }
    }
}

/// Reads a number, or a text as [`FromStr`](std::str::FromStr) does.
impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LimitVisitor)
    }
}

struct LimitVisitor;

impl de::Visitor<'_> for LimitVisitor {
    type Value = Limit;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a whole number, or \"unlimited\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Limit, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: de::Error>(self, handlers: i64) -> Result<Limit, E> {
        self.visit_str(&handlers.to_string())
    }

    fn visit_u64<E: de::Error>(self, handlers: u64) -> Result<Limit, E> {
        self.visit_str(&handlers.to_string())
    }
}

/// Writes a text as [`Display`](fmt::Display) does.
impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads a text as [`FromStr`](std::str::FromStr) does.
impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
