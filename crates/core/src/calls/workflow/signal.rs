use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};

use crate::{
    Error, JobHandle, Param, Transaction,
    connection::transaction::query_json,
    types::{json, validate},
};

impl JobHandle {
    /// Sends the job a signal, with up to 1 MiB of JSON. Its handler gets it from `ctx.signal(name, ..)`, whether it asks
    /// before or after this. The first signal of a name is the one that counts.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
    /// if client.job(42).signal("approval", &true).await? == Signalled::TimedOut {
    ///     println!("too late");
    /// }
    /// client.job(43).signal("approval", &false).on(&tx).await?;
    /// # Ok(()) }
    /// ```
    pub fn signal<T: Serialize + ?Sized>(&self, name: impl Into<String>, value: &T) -> Signal {
        let value = json::encode(value).map_err(|fault| Error::invalid(format!("the signal's value {fault}")));
        Signal { job: self.clone(), name: name.into(), value }
    }
}

/// What came of a [signal](JobHandle::signal). Only a delivered one changes anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signalled {
    /// It is stored with the job, which is woken if it waits for it.
    Delivered,
    /// The job already has a signal of that name.
    Duplicate,
    /// The job's wait for that signal has timed out.
    TimedOut,
    /// The job had already succeeded, died or been cancelled.
    #[serde(rename = "finished")]
    AlreadyFinished,
    /// There is no such job, or no longer.
    NotFound,
}

/// A signal that is sent once this is awaited.
#[derive(Debug)]
#[must_use = "the signal is sent only when this is awaited"]
pub struct Signal {
    job: JobHandle,
    name: String,
    value: Result<String, Error>,
}

impl Signal {
    /// Sends it inside your transaction, with which it commits or rolls back. Until that ends, the wait for it cannot time out.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<Signalled, Error> {
        let Self { job: JobHandle { client, id }, name, value } = self;
        let in_context = |error: Error| error.while_trying(format_args!("signal job {id}"));
        let value = validate::name("signal", &name).and(value).map_err(in_context)?;
        let sql = client.sql("select to_json(evenkeel._send_signal($1::bigint, $2, $3, $4::boolean))::text");
        let (job, notify) = (id.to_string(), client.0.announcer.is_some().to_string());
        let params = [&job, &name, &value, &notify].map(|text| Param::from(text.as_str()));
        query_json(&mut transaction, &sql, &params).await.map_err(in_context)
    }
}

impl IntoFuture for Signal {
    type Output = Result<Signalled, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let client = self.job.client.clone();
        async move { self.on(client.database()).await }.boxed()
    }
}
