//! The one way in which a live setting changes.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Map, Value, json};

use super::{Scope, require_key, require_resource_key, terms::validate_weight};
use crate::{
    Client, Error, Limit, Rate, Transaction, calls::owner::Owner, connection::transaction::execute, types::validate,
};

/// Changes of live settings that are made together, or not at all, once this is awaited. Each handle's `change` begins one.
///
/// What is not named stays as it is, and of two calls for one setting the later counts. A setting that is cleared goes back
/// to what would hold without it. One that the handle does not have is refused:
///
/// | Handle | Has, besides a limit and a rate |
/// | --- | --- |
/// | [`QueueHandle`](crate::QueueHandle) | a limit, a rate and a quota for each group, and a pause |
/// | [`TierHandle`](crate::TierHandle) | a weight and a quota, if it is a queue's |
/// | [`GroupHandle`](crate::GroupHandle) | a weight, a quota, a pause and a snooze |
/// | [`ResourceHandle`](crate::ResourceHandle), [`KeyHandle`](crate::KeyHandle) | a pause and a snooze |
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client, payment: tokio_postgres::Transaction<'_>) -> Result<(), BoxError> {
/// let exports = client.queue("exports");
/// exports.change().concurrency(100).group_concurrency(2).clear_group_rate().await?;
/// exports.group("acme").change().concurrency(10).weight(5).resume().on(&payment).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "limits change only when this is awaited"]
pub struct ChangeLimits {
    client: Client,
    owner: Owner,
    target: Target,
    own: Edit,
    each_group: Edit,
    paused: Option<bool>,
    snooze: Option<Duration>,
}

/// Whose settings change.
#[derive(Debug, Clone)]
pub(super) enum Target {
    /// The queue or the resource itself.
    Whole,
    Tier(String),
    Group(Option<String>),
    Key(String),
}

/// For each setting, `None` leaves it as it is, and `Some(None)` clears it.
#[derive(Debug, Clone, Default, PartialEq)]
struct Edit {
    concurrency: Option<Option<Limit>>,
    rate: Option<Option<Rate>>,
    weight: Option<Option<u32>>,
    max_waiting: Option<Option<Limit>>,
}

impl ChangeLimits {
    pub(super) fn new(client: &Client, owner: Owner, target: Target) -> Self {
        let (own, each_group) = Default::default();
        Self { client: client.clone(), owner, target, own, each_group, paused: None, snooze: None }
    }

    /// Sets how many handlers may run at once. For a queue, that is the cap on all its groups together, and for a resource
    /// the cost under each key.
    pub fn concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.own.concurrency = Some(Some(limit.into()));
        self
    }

    /// Clears the live limit.
    pub fn clear_concurrency(mut self) -> Self {
        self.own.concurrency = Some(None);
        self
    }

    /// Sets how many jobs may be claimed in a period. For a queue, that is for all its groups together, and for a
    /// resource it is the cost under each key.
    pub fn rate(mut self, rate: Rate) -> Self {
        self.own.rate = Some(Some(rate));
        self
    }

    /// Clears the live rate.
    pub fn clear_rate(mut self) -> Self {
        self.own.rate = Some(None);
        self
    }

    /// Sets the weight of a group, or of each group of a tier, from 1 to 1,000.
    pub fn weight(mut self, weight: u32) -> Self {
        self.own.weight = Some(Some(weight));
        self
    }

    /// Clears the live weight.
    pub fn clear_weight(mut self) -> Self {
        self.own.weight = Some(None);
        self
    }

    /// Sets how many jobs of a group may be ready or scheduled before an enqueue is refused. On a queue or a tier, that is
    /// for each of its groups.
    pub fn max_waiting(mut self, limit: impl Into<Limit>) -> Self {
        self.for_groups().max_waiting = Some(Some(limit.into()));
        self
    }

    /// Clears the live quota.
    pub fn clear_max_waiting(mut self) -> Self {
        self.for_groups().max_waiting = Some(None);
        self
    }

    fn for_groups(&mut self) -> &mut Edit {
        if matches!((&self.target, &self.owner), (Target::Whole, Owner::Queue(_))) {
            &mut self.each_group
        } else {
            &mut self.own
        }
    }

    /// Sets the limit of each group of a queue that has none of its own or from its tier.
    pub fn group_concurrency(mut self, limit: impl Into<Limit>) -> Self {
        self.each_group.concurrency = Some(Some(limit.into()));
        self
    }

    /// Clears a queue's live limit for each group.
    pub fn clear_group_concurrency(mut self) -> Self {
        self.each_group.concurrency = Some(None);
        self
    }

    /// Sets the rate of each group of a queue that has none of its own or from its tier.
    pub fn group_rate(mut self, rate: Rate) -> Self {
        self.each_group.rate = Some(Some(rate));
        self
    }

    /// Clears a queue's live rate for each group.
    pub fn clear_group_rate(mut self) -> Self {
        self.each_group.rate = Some(None);
        self
    }

    /// Starts no more jobs until it is resumed.
    pub fn pause(self) -> Self {
        Self { paused: Some(true), ..self }
    }

    /// Starts no job for this long. A longer snooze is not shortened, unless [`resume`](Self::resume) comes first.
    pub fn snooze(self, delay: Duration) -> Self {
        Self { snooze: Some(delay), ..self }
    }

    /// Ends a pause and a snooze.
    pub fn resume(self) -> Self {
        Self { paused: Some(false), snooze: None, ..self }
    }

    /// Makes the changes as your transaction commits, which must be READ COMMITTED. Until then no claim waits for it, and the
    /// old settings hold.
    ///
    /// It is the commit that waits for claims in flight, and that fails if the database refuses a change.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        self.client.apply_notify(&mut transaction).await?;
        self.call("select evenkeel._change_limits_at_commit($1, $2::jsonb)::text", transaction).await
    }

    /// The fault in the changes so far, if there is one. Nothing is sent.
    pub fn check(&self) -> Result<(), Error> {
        self.edits().map(drop)
    }

    async fn call(&self, sql: &str, mut transaction: impl Transaction) -> Result<(), Error> {
        let (row, edits) = (self.owner.row_name()?, self.edits()?.to_string());
        execute(&mut transaction, &self.client.sql(sql), &[row.as_str().into(), edits.as_str().into()]).await
    }

    /// The argument of `_change_limits`.
    fn edits(&self) -> Result<Value, Error> {
        self.refuse_foreign_settings()?;
        let scope = match &self.target {
            Target::Whole => Scope::Queue,
            Target::Tier(name) => Scope::Tier(name),
            Target::Group(key) => Scope::Group(require_key(key.as_deref())?),
            Target::Key(key) => Scope::Group(require_resource_key(key)?),
        };
        let [scope, name] = scope.validate()?;
        let (own, each_group) = match (&self.owner, &self.target) {
            (Owner::Resource(_), Target::Whole) => (&Edit::default(), &self.own),
            _ => (&self.own, &self.each_group),
        };
        let mut columns = own.columns()?;
        columns.extend(self.paused.map(|paused| ("paused".to_owned(), json!(paused.then_some(true)))));
        Ok(json!([
            { "scope": scope, "name": name, "columns": columns, "snooze_seconds": self.snooze.map(validate::seconds) },
            { "scope": "groups", "name": "", "columns": each_group.columns()? },
        ]))
    }

    fn refuse_foreign_settings(&self) -> Result<(), Error> {
        let weight = (self.own.weight.is_some(), "weight");
        let quota = (self.own.max_waiting.is_some(), "quota");
        let each_group = (self.each_group != Edit::default(), "`group_concurrency` or `group_rate`");
        let (pause, snooze) = ((self.paused.is_some(), "pause"), (self.snooze.is_some(), "snooze"));
        let (subject, foreign): (_, &[_]) = match (&self.target, &self.owner) {
            (Target::Whole, Owner::Queue(_)) => ("a queue", &[weight, snooze]),
            (Target::Whole | Target::Key(_), _) => ("a resource", &[weight, quota, each_group]),
            (Target::Tier(_), Owner::Queue(_)) => ("a tier", &[each_group, pause, snooze]),
            (Target::Tier(_), Owner::Resource(_)) => ("a resource's tier", &[weight, quota, each_group, pause, snooze]),
            (Target::Group(_), _) => ("a group", &[each_group]),
        };
        match foreign.iter().find(|(is_named, _)| *is_named) {
            Some((_, setting)) => Err(Error::invalid(format!("{subject} has no {setting}, so nothing is changed"))),
            None => Ok(()),
        }
    }
}

impl Edit {
    /// The columns of `_limit` that change.
    fn columns(&self) -> Result<Map<String, Value>, Error> {
        let columns = [
            ("concurrency", self.concurrency.map(|it| it.map(Limit::validate).transpose().map(|it| json!(it)))),
            ("rate", self.rate.map(|it| it.map(Rate::validate).transpose().map(|it| json!(it)))),
            ("max_waiting", self.max_waiting.map(|it| it.map(Limit::validate).transpose().map(|it| json!(it)))),
            ("weight", self.weight.map(|it| it.map(validate_weight).transpose().map(|it| json!(it)))),
        ];
        columns.into_iter().filter_map(|(name, value)| Some(value?.map(|value| (name.to_owned(), value)))).collect()
    }
}

impl IntoFuture for ChangeLimits {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.call("select evenkeel._change_limits($1, $2::jsonb)::text", self.client.database()).await }
            .boxed()
    }
}
