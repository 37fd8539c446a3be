use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Client, Error, Job, Kind, Transaction,
    transaction::{execute, query_json},
    validate,
};

const SUBSCRIBE: &str = "select count(evenkeel.subscribe(s.topic, s.kind, s.queue, s.priority, s.aliases))::text
    from json_to_recordset($1::json) s(topic text, kind text, queue text, priority int, aliases text[])";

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
    pub async fn unsubscribe(&self, topic: &str, kind: &str) -> Result<bool, Error> {
        validate::name("topic", topic)?;
        validate::name("kind", kind)?;
        let sql = self.sql("select evenkeel.unsubscribe($1, $2)::text");
        query_json(&mut self.database(), &sql, &[topic.into(), kind.into()]).await
    }

    /// All subscriptions, by topic and then by kind.
    pub async fn subscriptions(&self) -> Result<Vec<Subscription>, Error> {
        let sql = "select coalesce(json_agg(s order by s.topic, s.kind), '[]')::text from evenkeel.subscriptions s";
        query_json(&mut self.database(), &self.sql(sql), &[]).await
    }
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
    execute(transaction, &client.sql(SUBSCRIBE), &[rows.as_str().into()]).await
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
    }))
}
