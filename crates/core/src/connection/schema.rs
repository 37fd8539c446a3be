use crate::Error;

/// The name of an installation's schema. SQL is written for the default name, and rewritten for this.
#[derive(Debug, Clone)]
pub(crate) struct Schema {
    name: String,
    prefix: String,
}

impl Schema {
    pub(crate) const DEFAULT: &str = "evenkeel";

    pub(crate) fn new(name: &str) -> Result<Self, Error> {
        // The name also stands inside string literals, format strings and function bodies.
        let unusable = |c: char| c.is_control() || matches!(c, '\'' | '\\' | '$' | '%');
        if !(1..=63).contains(&name.len()) || name.contains(unusable) || name.starts_with("pg_") {
            return Err(Error::invalid(format!(
                "the schema name {name:?} must have 1 to 63 bytes, not begin with pg_, and be free of ', \\, $, % and control characters"
            )));
        }
        Ok(Self { name: name.to_owned(), prefix: format!("{}.", quoted(name)) })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        sql.replace("evenkeel.", &self.prefix)
    }
}

pub(crate) fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}
