//! Changing limits while workers run.

use crate::{Client, Error, GroupKey, Param, Transaction, validate};

/// How many handlers may run at once: a number, or [`Limit::UNLIMITED`]. A limit of 0 starts none.
///
/// Integers convert to it. A negative one is refused where it is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit(i32);

impl Limit {
    /// No limit. Set on a group, it also lifts the limit that the group's queue would give it.
    pub const UNLIMITED: Self = Self(i32::MAX);

    /// The limit as the database takes it.
    pub(crate) fn validate(self) -> Result<String, Error> {
        if self.0 < 0 {
            return Err(Error::invalid(format!(
                "the limit {} is negative: use 0 to start no jobs, or `Limit::UNLIMITED`",
                self.0
            )));
        }
        Ok(self.0.to_string())
    }
}

macro_rules! limit_from {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Limit {
            fn from(handlers: $integer) -> Self {
                Self((handlers as i128).clamp(i32::MIN.into(), i32::MAX.into()) as i32)
            }
        }
    )*};
}

limit_from!(u8, u16, u32, u64, usize, i16, i32, i64);

impl Client {
    /// The queue with this name, which need not exist yet.
    pub fn queue(&self, name: impl Into<String>) -> QueueHandle {
        QueueHandle { client: self.clone(), name: name.into() }
    }
}

/// One queue, on every node.
///
/// A change of a limit waits for claims in flight. Once it has returned, nothing is claimed above the
/// new limit. Handlers that already run are not stopped.
#[derive(Debug, Clone)]
#[must_use]
pub struct QueueHandle {
    pub(crate) client: Client,
    pub(crate) name: String,
}

impl QueueHandle {
    /// One group of this queue, which need not have jobs yet.
    pub fn group(&self, key: impl GroupKey) -> GroupHandle {
        GroupHandle { queue: self.clone(), key: key.group_key() }
    }

    /// Sets the limit of each group that has none of its own. This wins over what code declares, and
    /// outlives deploys.
    pub async fn set_group_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.store(None, Some(limit.into())).await
    }

    /// Goes back to the limit that code declares.
    pub async fn clear_group_concurrency(&self) -> Result<(), Error> {
        self.store(None, None).await
    }

    async fn store(&self, group_key: Option<&str>, limit: Option<Limit>) -> Result<(), Error> {
        validate::name("queue", &self.name)?;
        let limit = limit.map(Limit::validate).transpose()?;
        let sql = self.client.sql("select evenkeel._set_concurrency($1, $2, $3::int)::text");
        let params = [self.name.as_str().into(), Param::Text(group_key), Param::Text(limit.as_deref())];
        let stored = self.client.database().query_text(&sql, &params).await;
        stored.map(drop).map_err(Error::from_driver)
    }
}

/// One group of one queue, on every node. Changes take effect as those of a [`QueueHandle`] do.
#[derive(Debug, Clone)]
#[must_use]
pub struct GroupHandle {
    queue: QueueHandle,
    key: Option<String>,
}

impl GroupHandle {
    /// Sets this group's own limit, which wins over its queue's.
    pub async fn set_concurrency(&self, limit: impl Into<Limit>) -> Result<(), Error> {
        self.queue.store(Some(self.key()?), Some(limit.into())).await
    }

    /// Goes back to the limit that the queue gives each group.
    pub async fn clear_concurrency(&self) -> Result<(), Error> {
        self.queue.store(Some(self.key()?), None).await
    }

    fn key(&self) -> Result<&str, Error> {
        let key = self.key.as_deref().filter(|key| !key.is_empty());
        let key =
            key.ok_or_else(|| Error::invalid("the group key is empty, and jobs without a group have no group limit"))?;
        validate::group_key(key).map(|()| key)
    }
}
