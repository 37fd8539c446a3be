use std::time::{Duration, SystemTime};

use futures::{FutureExt, future::BoxFuture};
use serde::Deserialize;

use super::Message;
use crate::{
    Client, Error, JobId, Param, Transaction,
    calls::enqueue::{Tally, encode_payload},
    connection::transaction::query_json,
    types::{options::Options, validate},
};

const FAN_OUT: &str = "select coalesce(json_agg(j), '[]')::text from evenkeel._fan_out(
    $1, $2, $3, coalesce($4::timestamptz, clock_timestamp() + make_interval(secs => $5::float8)), $6::jsonb, $7::boolean) j";

impl Client {
    /// Gives each subscriber of the message's topic a job: all of them, or none.
    ///
    /// Await this for the jobs' ids, in the order of their kinds' names. With no subscriber there are none,
    /// and the message is not kept.
    ///
    /// ```no_run
    /// # use std::time::*;
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, signed_up: impl Message, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
    /// let ids = client.publish(&signed_up).await?;
    /// client.publish(&signed_up).delay(Duration::from_secs(60)).on(&tx).await?;
    /// # Ok(()) }
    /// ```
    pub fn publish<M: Message>(&self, message: &M) -> Publish<'_> {
        Publish {
            client: self,
            topic: M::TOPIC,
            group: message.group(),
            sequence: message.sequence(),
            payload: encode_payload(message),
            run_at: None,
            delay: None,
        }
    }
}

/// A message that is published once this is awaited.
#[derive(Debug, Clone)]
#[must_use = "the message is published only when this is awaited"]
pub struct Publish<'a> {
    client: &'a Client,
    topic: &'static str,
    group: Option<String>,
    sequence: Option<String>,
    payload: Result<String, Error>,
    run_at: Option<SystemTime>,
    delay: Option<Duration>,
}

#[derive(Deserialize)]
struct Stored {
    id: JobId,
    queue: String,
    kind: String,
}

impl Publish<'_> {
    /// Starts the jobs no sooner than this long from now, by the database's clock. Those who subscribe
    /// in the meantime get none. Replaces an earlier `run_at`.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay: Some(delay), run_at: None, ..self }
    }

    /// Starts the jobs no sooner than this time. Those who subscribe in the meantime get none. Replaces an earlier `delay`.
    pub fn run_at(self, time: impl Into<SystemTime>) -> Self {
        Self { run_at: Some(time.into()), delay: None, ..self }
    }

    /// Publishes inside your transaction, with which the jobs commit or roll back.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<Vec<JobId>, Error> {
        let refused = |fault: Error| fault.while_trying(format_args!("publish to the topic {:?}", self.topic));
        self.validate_names().map_err(refused)?;
        let payload = self.payload.map_err(refused)?;
        let run_at = self.run_at.map(validate::run_at).transpose().map_err(refused)?;
        let delay = self.delay.map(|delay| validate::seconds(delay).to_string());
        let options = Options { sequence_key: self.sequence, ..Options::inherited() }.to_json();
        let params = [
            self.topic.into(),
            Param::Text(self.group.as_deref()),
            payload.as_str().into(),
            Param::Text(run_at.as_deref()),
            Param::Text(delay.as_deref()),
            Param::Text(options.as_deref()),
            if self.client.0.announcer.is_some() { "true" } else { "false" }.into(),
        ];
        let jobs: Vec<Stored> = query_json(&mut transaction, &self.client.sql(FAN_OUT), &params).await?;

        let mut tally = Tally::default();
        for job in &jobs {
            tally.add(job.queue.clone().into(), job.kind.clone().into(), 1);
        }
        tally.record_as_enqueued();
        Ok(jobs.iter().map(|job| job.id).collect())
    }

    fn validate_names(&self) -> Result<(), Error> {
        validate::name("topic", self.topic)?;
        self.group.as_deref().map_or(Ok(()), validate::group_key)?;
        self.sequence.as_deref().map_or(Ok(()), |key| validate::key("sequence", key))
    }
}

impl<'a> IntoFuture for Publish<'a> {
    type Output = Result<Vec<JobId>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.client.database();
        self.on(database).boxed()
    }
}
