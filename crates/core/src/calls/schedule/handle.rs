use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use super::ScheduleInfo;
use crate::{Client, Error, GroupKey, Transaction, connection::transaction::query_json, types::validate};

impl Client {
    /// The schedule with this name, whether or not there is one. If its job has a group, name that too,
    /// with [`group`](ScheduleHandle::group).
    pub fn schedule(&self, name: impl Into<String>) -> ScheduleHandle {
        ScheduleHandle { client: self.clone(), name: name.into(), group: None }
    }
}

/// One schedule, by its name and its job's group.
///
/// ```
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// let digest = client.schedule("digest").group("acme");
/// if let Some(found) = digest.get().await? {
///     println!("next at {:?}", found.next_tick());
/// }
/// digest.remove().await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct ScheduleHandle {
    client: Client,
    name: String,
    group: Option<String>,
}

impl ScheduleHandle {
    /// The schedule of this name in this group.
    pub fn group(mut self, group: impl GroupKey) -> Self {
        self.group = group.group_key();
        self
    }

    /// The schedule as it is now, or `None` if there is none.
    pub async fn get(&self) -> Result<Option<ScheduleInfo>, Error> {
        Ok(self.client.schedules().group(&self.group).name(&self.name).await?.into_items().pop())
    }

    /// Removes the stored schedule. Await this for whether there was one. Jobs that it has enqueued stay.
    ///
    /// A schedule that workers declare cannot be removed, and is in effect again once a stored one is gone.
    pub fn remove(&self) -> RemoveSchedule {
        RemoveSchedule(self.clone())
    }
}

/// A schedule that is removed once this is awaited.
#[derive(Debug)]
#[must_use = "the schedule is removed only when this is awaited"]
pub struct RemoveSchedule(ScheduleHandle);

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Removal {
    Removed,
    NotFound,
    Declared,
}

impl RemoveSchedule {
    /// Removes the schedule inside your transaction, with which that commits or rolls back.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<bool, Error> {
        let ScheduleHandle { client, name, group } = self.0;
        validate::name("schedule", &name)?;
        group.as_deref().map(validate::group_key).transpose()?;
        let sql = client.sql("select to_json(evenkeel._remove_schedule($1, $2))::text");
        let params = [group.as_deref().unwrap_or_default().into(), name.as_str().into()];
        match query_json(&mut transaction, &sql, &params).await? {
            Removal::Removed => Ok(true),
            Removal::NotFound => Ok(false),
            Removal::Declared => Err(Error::invalid(format!(
                "cannot remove the schedule {name:?}: a live worker declares it. Take it out of that worker's code"
            ))),
        }
    }
}

impl IntoFuture for RemoveSchedule {
    type Output = Result<bool, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let client = self.0.client.clone();
        async move { self.on(client.database()).await }.boxed()
    }
}
