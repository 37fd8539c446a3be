use std::fmt;

use crate::{Error, types::validate};

/// Begins the name of a resource's row, as in `_resource_row_name`. No queue's name has a control character.
const RESOURCE_MARK: char = '\u{1}';

/// What has limits. The database keeps a resource as a row of `_queue`, whose groups are the resource's keys.
#[derive(Debug, Clone)]
pub(crate) enum Owner {
    Queue(String),
    Resource(String),
}

impl Owner {
    pub(crate) fn of_row(name: &str) -> Self {
        match name.strip_prefix(RESOURCE_MARK) {
            Some(resource) => Self::Resource(resource.to_owned()),
            None => Self::Queue(name.to_owned()),
        }
    }

    /// The name of its row in `_queue`, if its own is valid.
    pub(crate) fn row_name(&self) -> Result<String, Error> {
        validate::name(self.noun(), self.name())?;
        Ok(match self {
            Self::Queue(name) => name.clone(),
            Self::Resource(name) => format!("{RESOURCE_MARK}{name}"),
        })
    }

    pub(crate) fn name(&self) -> &str {
        let (Self::Queue(name) | Self::Resource(name)) = self;
        name
    }

    pub(crate) fn noun(&self) -> &'static str {
        if self.is_resource() { "resource" } else { "queue" }
    }

    pub(crate) fn is_resource(&self) -> bool {
        matches!(self, Self::Resource(_))
    }
}

/// Writes `queue "exports"`.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.noun(), self.name())
    }
}
