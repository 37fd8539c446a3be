use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio_postgres::{
    Row,
    types::{FromSql, ToSql, Type},
};

use crate::{
    BoxError, Client, Error, ErrorKind, Param, Transaction,
    connection::{
        database::{Borrowed, transact, unanswered},
        transaction::query_json,
    },
};

/// A connection of a worker's own, apart from the pool, which handlers may exhaust.
///
/// It is opened when it is needed, and hung up by any call that fails or is dropped: the server may still
/// be running that call, or may no longer be the primary.
#[derive(Debug)]
pub struct Session {
    pub(super) client: Client,
    timeout: Duration,
    longest_timeout: Duration,
    /// Calls in a row that have timed out.
    timeouts: u32,
    connection: Option<Borrowed>,
}

impl Session {
    /// A session whose calls take at most `timeout`, connecting included.
    pub fn new(client: Client, timeout: Duration) -> Self {
        Self { client, timeout, longest_timeout: timeout, timeouts: 0, connection: None }
    }

    /// Doubles the timeout, up to `longest`, each time that it runs out again. A new connection's first call is the
    /// slowest, so on an overloaded server a short timeout could otherwise end every call.
    pub fn with_patience(self, longest: Duration) -> Self {
        Self { longest_timeout: longest.max(self.timeout), ..self }
    }

    /// Waits a moment for the backends of the client's dropped calls to end. A runtime that ends first leaves them behind.
    pub async fn close(self) {
        self.client.database().await_hang_ups(Duration::MAX).await;
    }

    /// Calls a procedure, and returns its OUT parameters.
    pub(super) async fn call(&mut self, sql: &str, params: &[(&(dyn ToSql + Sync), Type)]) -> Result<Reply, Error> {
        let sql = self.client.sql(sql);
        let row =
            self.run(|borrowed| async { Ok((borrowed.connection().query_typed_one(&sql, params).await?, borrowed)) });
        row.await.map(Reply)
    }

    /// Runs a query whose answer is JSON, in a transaction of its own.
    pub(super) async fn ask<T: DeserializeOwned>(&mut self, sql: &str, params: &[Param<'_>]) -> Result<T, Error> {
        let sql = self.client.sql(sql);
        query_json(self, &sql, params).await
    }

    /// The call owns the connection, and gives it back only with an answer.
    async fn run<T, Call>(&mut self, call: impl FnOnce(Borrowed) -> Call) -> Result<T, Error>
    where
        Call: Future<Output = Result<(T, Borrowed), tokio_postgres::Error>>,
    {
        let growth = 2_u32.saturating_pow(self.timeouts.saturating_sub(1));
        let timeout = self.timeout.saturating_mul(growth).min(self.longest_timeout);
        let in_time = tokio::time::timeout(timeout, async {
            let connection = self.take_connection(timeout / 8).await?;
            call(connection).await.map_err(Error::from_postgres)
        });
        let in_time = in_time.await;
        self.timeouts = if in_time.is_ok() { 0 } else { self.timeouts.saturating_add(1) };
        let (answer, connection) = in_time.map_err(|_| unanswered(timeout))??;
        if connection.was_wait_cut_short() {
            let message = "the wait for the synchronous standby was cancelled, so a failover could lose this call";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        self.connection = Some(connection.rest());
        Ok(answer)
    }

    /// `patience` is how long the old connection may take to show that it works, or to end.
    async fn take_connection(&mut self, patience: Duration) -> Result<Borrowed, Error> {
        if let Some(resting) = self.connection.take()
            && let Some(connection) = resting.resume(patience).await
        {
            return Ok(connection);
        }
        let database = self.client.database();
        database.await_hang_ups(patience).await;
        database.open_apart().await
    }
}

impl Transaction for Session {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Ok(self.run(|borrowed| async { Ok((transact(borrowed.connection(), sql, params).await?, borrowed)) }).await?)
    }
}

/// The OUT parameters of a procedure.
pub(super) struct Reply(Row);

impl Reply {
    pub(super) fn get<'a, T: FromSql<'a>>(&'a self, name: &str) -> Result<T, Error> {
        self.0.try_get(name).map_err(Error::unreadable_reply)
    }
}
