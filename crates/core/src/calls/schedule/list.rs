use futures::{FutureExt, future::BoxFuture};

use super::ScheduleInfo;
use crate::{
    Client, Error, GroupKey, Page, Param, Transaction,
    connection::transaction::query_json,
    types::{page, validate},
};

impl Client {
    /// A page of the schedules in effect, stored or declared, in the order of their groups and then their names.
    ///
    /// ```
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// for schedule in client.schedules().group("acme").await?.items() {
    ///     println!("{} ticks next at {:?}", schedule.name(), schedule.next_tick());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn schedules(&self) -> ListSchedules<'_> {
        ListSchedules { client: self, group: None, name: None, after: None, limit: page::DEFAULT_ITEMS }
    }
}

/// A [`Page`] of schedules that is read once this is awaited.
#[derive(Debug, Clone)]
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

    /// Goes on from a page's [`cursor`](Page::cursor), or from any group and name. `None` starts at the beginning.
    pub fn after(mut self, cursor: impl Into<Option<(Option<String>, String)>>) -> Self {
        self.after = cursor.into();
        self
    }

    /// The most schedules on the page, from 1 to 1,000. The default is 100.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    pub(super) fn name(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Reads inside your transaction, and so sees its changes.
    pub async fn on(
        self,
        mut transaction: impl Transaction,
    ) -> Result<Page<ScheduleInfo, (Option<String>, String)>, Error> {
        page::validate_limit("schedules", self.limit)?;
        let (after_group, after_name) = self.after.unzip();
        let limit = (self.limit + 1).to_string();
        let params =
            [key(&self.group)?, name(&self.name)?, key(&after_group)?, name(&after_name)?, limit.as_str().into()];
        let sql = self.client.sql(include_str!("../../../sql/queries/schedule_info.sql"));
        let schedules: Vec<ScheduleInfo> = query_json(&mut transaction, &sql, &params).await?;
        Ok(Page::cut(schedules, self.limit, |last| (last.group().map(str::to_owned), last.name().to_owned())))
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
    type Output = Result<Page<ScheduleInfo, (Option<String>, String)>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.client.database();
        self.on(database).boxed()
    }
}
