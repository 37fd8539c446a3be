use serde::de::DeserializeOwned;
use tokio_postgres::types::{ToSql, Type};

use crate::{BoxError, Client, Error};

/// An open transaction of yours, which a call can join with `.on(..)`.
///
/// | Driver | What to pass |
/// | --- | --- |
/// | tokio-postgres, deadpool-postgres | `&tx` |
/// | sqlx, with the feature `sqlx` | `&mut tx` or `&mut *tx` |
///
/// Implement it to use another driver: every statement takes only text and returns only text.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(client: Client, export: impl Job) -> Result<(), BoxError> {
/// let mut connection = client.pool().get().await?;
/// let tx = connection.transaction().await?;
/// tx.execute("insert into reports (id) values (7)", &[]).await?;
/// client.enqueue(&export).on(&tx).await?;
/// tx.commit().await?;
/// # Ok(()) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a transaction that Evenkeel can join",
    note = "pass `&transaction` from tokio-postgres or deadpool-postgres, or await the call without `.on(..)`",
    note = "from sqlx, pass `&mut transaction`, and turn on evenkeel's feature `sqlx`",
    note = "for another driver, implement `Transaction`"
)]
pub trait Transaction: Send {
    /// Runs one statement, with `params` bound to `$1`, `$2` and so on. Returns the first column of
    /// its first row, or `None` if there is no row or that value is null.
    fn query_text(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> impl Future<Output = Result<Option<String>, BoxError>> + Send;
}

/// A parameter of a statement that a [`Transaction`] runs. There will be no other types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Param<'a> {
    /// A `text`.
    Text(Option<&'a str>),
    /// A `text[]`.
    TextArray(Option<&'a [Option<&'a str>]>),
}

impl<'a> From<&'a str> for Param<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Some(text))
    }
}

macro_rules! tokio_postgres_transactions {
    ($($transaction:ty),*) => {$(
        impl Transaction for $transaction {
            async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
                let transaction: &tokio_postgres::Transaction<'_> = self;
                Ok(query_text(transaction.client(), sql, params).await?)
            }
        }
    )*};
}

tokio_postgres_transactions!(
    &tokio_postgres::Transaction<'_>,
    &mut tokio_postgres::Transaction<'_>,
    &deadpool_postgres::Transaction<'_>,
    &mut deadpool_postgres::Transaction<'_>
);

impl Client {
    /// Keeps the caller's transaction from notifying, if this client is not to.
    pub(crate) async fn apply_notify(&self, transaction: &mut impl Transaction) -> Result<(), Error> {
        if self.0.announcer.is_some() {
            return Ok(());
        }
        execute(transaction, &self.sql("select evenkeel._stop_notifying()"), &[]).await
    }
}

/// Prepares nothing, and so is safe through PgBouncer.
pub(crate) async fn query_text(
    connection: &tokio_postgres::Client,
    sql: &str,
    params: &[Param<'_>],
) -> Result<Option<String>, tokio_postgres::Error> {
    let typed: Vec<(&(dyn ToSql + Sync), Type)> = params
        .iter()
        .map(|param| match param {
            Param::Text(text) => (text as _, Type::TEXT),
            Param::TextArray(texts) => (texts as _, Type::TEXT_ARRAY),
        })
        .collect();
    let rows = connection.query_typed(sql, &typed).await?;
    rows.first().map_or(Ok(None), |row| row.try_get(0))
}

/// Runs a statement whose answer is JSON. No answer reads as JSON's null.
pub(crate) async fn query_json<T: DeserializeOwned>(
    transaction: &mut impl Transaction,
    sql: &str,
    params: &[Param<'_>],
) -> Result<T, Error> {
    let answer = transaction.query_text(sql, params).await.map_err(Error::from_driver)?;
    serde_json::from_str(answer.as_deref().unwrap_or("null")).map_err(Error::unreadable_reply)
}

/// Runs a statement that has no answer.
pub(crate) async fn execute(transaction: &mut impl Transaction, sql: &str, params: &[Param<'_>]) -> Result<(), Error> {
    transaction.query_text(sql, params).await.map(drop).map_err(Error::from_driver)
}
