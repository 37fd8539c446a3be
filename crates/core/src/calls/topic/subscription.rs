use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Client, Error, Job, Kind, Param, QueueHandle, Transaction, connection::transaction::query_json, types::validate,
};

/// Returns the moves that it makes. The statement's snapshot still shows the subscriptions that it replaces.
const SUBSCRIBE: &str = "select coalesce(
        json_agg(array[s.topic, s.kind, old.queue, s.queue]) filter (where old.queue <> s.queue), '[]')::text
    from json_populate_recordset(null::evenkeel._subscription, $1::json) s
    cross join evenkeel.subscribe(s.topic, s.kind, s.queue, s.priority, s.aliases, s.owner)
    left join evenkeel._subscription old on evenkeel._is_same_subscriber(old, s)";

/// A kind that gets a job for each message of a topic.
///
/// ```no_run
/// # use evenkeel_core::{Client, Error, Job};
/// # async fn example<Welcome: Job>(client: Client) -> Result<(), Error> {
/// client.subscribe::<Welcome>().await?;
/// for subscription in client.subscriptions().await? {
///     println!("{} gets {}", subscription.kind(), subscription.topic());
/// }
/// client.unsubscribe("user.signed_up", "welcome").await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Subscription {
    topic: String,
    kind: String,
    queue: String,
    priority: i16,
}

impl Subscription {
    /// The name of the topic.
    pub fn topic(&self) -> &str {
        &self.topic
    }

    /// The kind of the jobs.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The queue that the jobs wait in.
    pub fn queue(&self) -> &str {
        &self.queue
    }

    /// The priority of the jobs within their group.
    pub fn priority(&self) -> i16 {
        self.priority
    }
}

impl Client {
    /// Stores the subscription of a kind that has `#[job(subscribe)]`, so that it gets every later message.
    ///
    /// A worker does this at its start for the kinds that it serves. Call it for a subscriber whose first
    /// worker may start after the first message, or whose jobs are only fetched.
    pub async fn subscribe<J: Job>(&self) -> Result<(), Error> {
        let kind = J::KIND;
        let refused = |fault: Error| fault.while_trying(format_args!("subscribe the kind {:?}", kind.name()));
        kind.validate().map_err(refused)?;
        if kind.topic().is_none() {
            return Err(refused(Error::invalid("it has no topic: add `subscribe` to its `#[job(..)]`")));
        }
        subscribe_kinds(self, &mut self.database(), &[kind]).await
    }

    /// Ends a subscription, and returns whether there was one. The jobs that it has already got are kept.
    ///
    /// It takes names, because the type is usually gone by then. A worker that still serves the kind
    /// subscribes it again at its next start.
    ///
    /// # Errors
    /// If the kind is subscribed in several queues. [`QueueHandle::unsubscribe`] ends one of those.
    pub async fn unsubscribe(&self, topic: &str, kind: &str) -> Result<bool, Error> {
        unsubscribe(self, topic, kind, None).await
    }

    /// All subscriptions, by topic, kind and queue.
    pub async fn subscriptions(&self) -> Result<Vec<Subscription>, Error> {
        let sql = "select coalesce(json_agg(s order by s.topic, s.kind, s.queue), '[]')::text
            from evenkeel.subscriptions s";
        query_json(&mut self.database(), &self.sql(sql), &[]).await
    }
}

impl QueueHandle {
    /// As [`Client::unsubscribe`], but the kind's subscriptions in other queues stay.
    pub async fn unsubscribe(&self, topic: &str, kind: &str) -> Result<bool, Error> {
        validate::name("queue", &self.name)?;
        unsubscribe(&self.client, topic, kind, Some(&self.name)).await
    }
}

async fn unsubscribe(client: &Client, topic: &str, kind: &str, queue: Option<&str>) -> Result<bool, Error> {
    validate::name("topic", topic)?;
    validate::name("kind", kind)?;
    let sql = client.sql("select evenkeel.unsubscribe($1, $2, $3)::text");
    query_json(&mut client.database(), &sql, &[topic.into(), kind.into(), Param::Text(queue)]).await
}

/// In one statement, so that a name can pass from one kind to another with no message lost between.
pub(crate) async fn subscribe_kinds(
    client: &Client,
    transaction: &mut impl Transaction,
    kinds: &[Kind],
) -> Result<(), Error> {
    let rows: Vec<_> = kinds.iter().filter_map(subscription_row).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let rows = Value::from(rows).to_string();
    let moves: Vec<[String; 4]> = query_json(transaction, &client.sql(SUBSCRIBE), &[rows.as_str().into()]).await?;
    for [topic, kind, from, to] in moves {
        tracing::warn!(topic, kind, from, to, "a subscription has moved, so its former queue gets no more messages");
    }
    Ok(())
}

/// The kind's row of `_subscription`, if it has a topic.
pub(crate) fn subscription_row(kind: &Kind) -> Option<Value> {
    let topic = kind.topic()?;
    Some(json!({
        "topic": topic,
        "kind": kind.name(),
        "queue": kind.queue(),
        "priority": kind.priority(),
        "aliases": kind.aliases(),
        "owner": kind.owner(),
    }))
}
