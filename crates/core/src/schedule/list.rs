use futures::{FutureExt, future::BoxFuture};

use super::ScheduleInfo;
use crate::{Client, Error, GroupKey, Param, Transaction, transaction::query_json, validate};

const LARGEST_PAGE: usize = 1000;

impl Client {
    /// A page of the schedules in effect, stored or declared, in the order of their groups and then their names.
    ///
    /// ```
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// let mut page = client.schedules().await?;
    /// while let Some(last) = page.last() {
    ///     page = client.schedules().after(last.group(), last.name()).await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn schedules(&self) -> ListSchedules<'_> {
        ListSchedules { client: self, group: None, name: None, after: None, limit: 100 }
    }
}

/// A page of schedules that is read once this is awaited.
#[derive(Debug)]
#[must_use = "the schedules are read only when this is awaited"]
pub struct ListSchedules<'a> {
    client: &'a Client,
    group: Option<Group>,
    name: Option<String>,
    after: Option<(Group, String)>,
    limit: usize,
}

/// A group's key, or `None` for jobs without a group.
type Group = Option<String>;

impl ListSchedules<'_> {
    /// Only the schedules of this group. `None` stands for those without a group.
    pub fn group(mut self, group: impl GroupKey) -> Self {
        self.group = Some(group.group_key());
        self
    }

    /// Only the schedules that come after the one with this group and name, which need not exist any more.
    pub fn after(mut self, group: impl GroupKey, name: impl Into<String>) -> Self {
        self.after = Some((group.group_key(), name.into()));
        self
    }

    /// The most schedules on the page: from 1 to 1000, and 100 by default.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    pub(super) fn name(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Reads inside your transaction, and so sees its changes.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<Vec<ScheduleInfo>, Error> {
        if !(1..=LARGEST_PAGE).contains(&self.limit) {
            return Err(Error::invalid(format!("the limit is {}, and must be from 1 to {LARGEST_PAGE}", self.limit)));
        }
        let (after_group, after_name) = self.after.unzip();
        let limit = self.limit.to_string();
        let params =
            [key(&self.group)?, name(&self.name)?, key(&after_group)?, name(&after_name)?, limit.as_str().into()];
        let sql = self.client.sql(include_str!("../../sql/queries/schedule_info.sql"));
        query_json(&mut transaction, &sql, &params).await
    }
}

fn key(group: &Option<Group>) -> Result<Param<'_>, Error> {
    group.iter().flatten().try_for_each(|key| validate::group_key(key))?;
    Ok(Param::Text(group.as_ref().map(|group| group.as_deref().unwrap_or_default())))
}

fn name(name: &Option<String>) -> Result<Param<'_>, Error> {
    name.iter().try_for_each(|name| validate::name("schedule", name))?;
    Ok(Param::Text(name.as_deref()))
}

impl<'a> IntoFuture for ListSchedules<'a> {
    type Output = Result<Vec<ScheduleInfo>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.client.database();
        self.on(database).boxed()
    }
}
