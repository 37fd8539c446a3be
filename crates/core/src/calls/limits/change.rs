//! The one way in which a live setting changes.

use std::{collections::BTreeMap, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Map, Value, json};

use super::{Scope, require_key, require_resource_key};
use crate::{
    Client, Error, Limit, Rate, Transaction,
    calls::owner::Owner,
    connection::transaction::execute,
    limit_kinds::{Amount, Holder, LimitKind, Term},
    types::validate,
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

/// The limits that change. `None` clears one.
type Edit = BTreeMap<LimitKind, Option<Amount>>;

impl ChangeLimits {
    pub(super) fn new(client: &Client, owner: Owner, target: Target) -> Self {
        let (own, each_group) = Default::default();
        Self { client: client.clone(), owner, target, own, each_group, paused: None, snooze: None }
    }

    /// Sets how many handlers may run at once. For a queue, that is the cap on all its groups together, and for a resource
    /// the cost under each key.
    pub fn concurrency(self, limit: impl Into<Limit>) -> Self {
        self.edit(LimitKind::Concurrency, Some(Amount::Count(limit.into())))
    }

    /// Clears the live limit.
    pub fn clear_concurrency(self) -> Self {
        self.edit(LimitKind::Concurrency, None)
    }

    /// Sets how many jobs may be claimed in a period. For a queue, that is for all its groups together, and for a
    /// resource it is the cost under each key.
    pub fn rate(self, rate: Rate) -> Self {
        self.edit(LimitKind::Rate, Some(Amount::Rate(rate)))
    }

    /// Clears the live rate.
    pub fn clear_rate(self) -> Self {
        self.edit(LimitKind::Rate, None)
    }

    /// Sets the weight of a group, or of each group of a tier, from 1 to 1,000.
    pub fn weight(self, weight: u32) -> Self {
        self.edit(LimitKind::Weight, Some(Amount::Weight(weight)))
    }

    /// Clears the live weight.
    pub fn clear_weight(self) -> Self {
        self.edit(LimitKind::Weight, None)
    }

    /// Sets how many jobs of a group may be ready or scheduled before an enqueue is refused. On a queue or a tier, that is
    /// for each of its groups.
    pub fn max_waiting(self, limit: impl Into<Limit>) -> Self {
        self.edit(LimitKind::MaxWaiting, Some(Amount::Count(limit.into())))
    }

    /// Clears the live quota.
    pub fn clear_max_waiting(self) -> Self {
        self.edit(LimitKind::MaxWaiting, None)
    }

    /// Sets the limit of each group of a queue that has none of its own or from its tier.
    pub fn group_concurrency(self, limit: impl Into<Limit>) -> Self {
        self.term(LimitKind::Concurrency.of(Holder::EachGroup), Some(Amount::Count(limit.into())))
    }

    /// Clears a queue's live limit for each group.
    pub fn clear_group_concurrency(self) -> Self {
        self.term(LimitKind::Concurrency.of(Holder::EachGroup), None)
    }

    /// Sets the rate of each group of a queue that has none of its own or from its tier.
    pub fn group_rate(self, rate: Rate) -> Self {
        self.term(LimitKind::Rate.of(Holder::EachGroup), Some(Amount::Rate(rate)))
    }

    /// Clears a queue's live rate for each group.
    pub fn clear_group_rate(self) -> Self {
        self.term(LimitKind::Rate.of(Holder::EachGroup), None)
    }

    /// Sets any limit, or with `None` clears it.
    #[doc(hidden)]
    pub fn term(mut self, term: Term, amount: Option<Amount>) -> Self {
        let edit = if term.holder == Holder::EachGroup { &mut self.each_group } else { &mut self.own };
        edit.insert(term.kind, amount);
        self
    }

    /// On a queue, a limit that only groups can have is for each of them.
    fn edit(self, kind: LimitKind, amount: Option<Amount>) -> Self {
        let (_, holder) = self.subject();
        let is_for_groups = holder == Holder::Queue && !kind.is_for(holder) && kind.is_for(Holder::EachGroup);
        self.term(kind.of(if is_for_groups { Holder::EachGroup } else { holder }), amount)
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
        let mut own = columns(own)?;
        own.extend(self.paused.map(|paused| ("paused".to_owned(), json!(paused.then_some(true)))));
        Ok(json!([
            { "scope": scope, "name": name, "columns": own, "snooze_seconds": self.snooze.map(validate::seconds) },
            { "scope": "groups", "name": "", "columns": columns(each_group)? },
        ]))
    }

    /// What a message calls the target, and whose limits it has.
    fn subject(&self) -> (&'static str, Holder) {
        match (&self.target, &self.owner) {
            (Target::Whole, Owner::Queue(_)) => ("a queue", Holder::Queue),
            (Target::Whole | Target::Key(_), _) => ("a resource", Holder::Resource),
            (Target::Tier(_), Owner::Queue(_)) => ("a tier", Holder::Group),
            (Target::Tier(_), Owner::Resource(_)) => ("a resource's tier", Holder::Key),
            (Target::Group(_), _) => ("a group", Holder::Group),
        }
    }

    fn refuse_foreign_settings(&self) -> Result<(), Error> {
        let (subject, holder) = self.subject();
        let (is_queue, is_tier) = (holder == Holder::Queue, matches!(self.target, Target::Tier(_)));
        let foreign = match self.own.keys().find(|kind| !kind.is_for(holder)) {
            Some(kind) => kind.about().noun,
            None if !self.each_group.is_empty() && !is_queue => "`group_concurrency` or `group_rate`",
            None if self.paused.is_some() && is_tier => "pause",
            None if self.snooze.is_some() && (is_queue || is_tier) => "snooze",
            None => return Ok(()),
        };
        Err(Error::invalid(format!("{subject} has no {foreign}, so nothing is changed")))
    }
}

/// The columns of `_limit` that change.
fn columns(edit: &Edit) -> Result<Map<String, Value>, Error> {
    let column = |amount: Option<Amount>| amount.map_or(Ok(Value::Null), Amount::validate);
    edit.iter().map(|(kind, amount)| Ok((kind.about().name.to_owned(), column(*amount)?))).collect()
}

impl IntoFuture for ChangeLimits {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move { self.call("select evenkeel._change_limits($1, $2::jsonb)::text", self.client.database()).await }
            .boxed()
    }
}
