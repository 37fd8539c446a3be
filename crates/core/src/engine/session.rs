use std::time::Duration;

use deadpool_postgres::ClientWrapper;
use serde::de::DeserializeOwned;
use tokio_postgres::{
    Row,
    types::{FromSql, ToSql, Type},
};

use crate::{
    BoxError, Client, Error, Param, Transaction,
    database::{transact, unanswered},
    transaction::query_json,
};

/// A connection of a worker's own, apart from the pool, which handlers may exhaust.
///
/// It is opened when it is needed, and closed by any call that fails or is dropped: the server may still
/// be running that call, or may no longer be the primary.
#[derive(Debug)]
pub struct Session {
    pub(super) client: Client,
    timeout: Duration,
    longest_timeout: Duration,
    /// Calls in a row that have timed out.
    timeouts: u32,
    connection: Option<ClientWrapper>,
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

    /// Calls a procedure, and returns its OUT parameters.
    pub(super) async fn call(&mut self, sql: &str, params: &[(&(dyn ToSql + Sync), Type)]) -> Result<Reply, Error> {
        let sql = self.client.sql(sql);
        let timeout = self.next_timeout();
        let call = async {
            let connection = self.take_connection().await?;
            let row = connection.query_typed_one(&sql, params).await.map_err(Error::from_postgres)?;
            self.connection = Some(connection);
            Ok(Reply(row))
        };
        let answer = tokio::time::timeout(timeout, call).await;
        self.note(answer.map_err(|_| unanswered(timeout)))?
    }

    /// Runs a query whose answer is JSON, in a transaction of its own.
    pub(super) async fn ask<T: DeserializeOwned>(&mut self, sql: &str, params: &[Param<'_>]) -> Result<T, Error> {
        let sql = self.client.sql(sql);
        query_json(self, &sql, params).await
    }

    fn next_timeout(&self) -> Duration {
        self.timeout.saturating_mul(2_u32.saturating_pow(self.timeouts.saturating_sub(1))).min(self.longest_timeout)
    }

    fn note<T>(&mut self, in_time: Result<T, Error>) -> Result<T, Error> {
        self.timeouts = if in_time.is_ok() { 0 } else { self.timeouts.saturating_add(1) };
        in_time
    }

    async fn take_connection(&mut self) -> Result<ClientWrapper, Error> {
        match self.connection.take() {
            Some(connection) if !connection.is_closed() => Ok(connection),
            _ => self.client.database().open().await,
        }
    }
}

impl Transaction for Session {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        let timeout = self.next_timeout();
        let query = async {
            let connection = self.take_connection().await?;
            let answer = transact(&connection, sql, params).await.map_err(Error::from_postgres)?;
            self.connection = Some(connection);
            Ok(answer)
        };
        let answer = tokio::time::timeout(timeout, query).await;
        self.note(answer.map_err(|_| unanswered(timeout)))?
    }
}

/// The OUT parameters of a procedure.
pub(super) struct Reply(Row);

impl Reply {
    pub(super) fn get<'a, T: FromSql<'a>>(&'a self, name: &str) -> Result<T, Error> {
        self.0.try_get(name).map_err(Error::unreadable_reply)
    }
}
