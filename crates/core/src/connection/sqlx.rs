//! Joining a transaction of sqlx.

use sqlx::{AssertSqlSafe, Connection, PgConnection, Postgres};
use tokio_postgres::error::SqlState;

use crate::{BoxError, Error, Param, Transaction};

/// Takes `&mut tx`. Needs the feature `sqlx`.
impl Transaction for &mut sqlx::Transaction<'_, Postgres> {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Ok(query_text(self, sql, params).await?)
    }
}

/// Takes `&mut *tx`, and refuses a connection on which sqlx has begun no transaction. Needs the feature `sqlx`.
impl Transaction for &mut PgConnection {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Ok(query_text(self, sql, params).await?)
    }
}

async fn query_text(connection: &mut PgConnection, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, Error> {
    // Each statement would commit by itself, and the caller would never learn that nothing was atomic.
    if !connection.is_in_transaction() {
        return Err(Error::invalid(
            "the sqlx connection is not in a transaction: start one with `begin()`, or await the call without `.on(..)`",
        ));
    }
    // An unnamed statement is safe through PgBouncer, and leaves the application's statement cache alone.
    let mut query = sqlx::query_scalar::<_, Option<String>>(AssertSqlSafe(sql)).persistent(false);
    for param in params {
        query = match *param {
            Param::Text(text) => query.bind(text),
            Param::TextArray(texts) => query.bind(texts),
        };
    }
    query.fetch_optional(connection).await.map(Option::flatten).map_err(from_sqlx)
}

fn from_sqlx(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::Database(reported) => {
            Error::reported(&SqlState::from_code(&reported.code().unwrap_or_default()), reported.message())
        }
        sqlx::Error::ColumnDecode { .. } => Error::unreadable_reply(error),
        _ => Error::disconnected(&error),
    }
}
