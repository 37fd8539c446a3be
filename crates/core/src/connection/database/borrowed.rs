//! A connection while a call has it.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deadpool_postgres::{ClientWrapper, Object};
use evenkeel_connect::Opened;
use tokio::sync::OwnedSemaphorePermit;

use super::{CALL_TIMEOUT, Database, transact, unanswered, within};
use crate::{BoxError, Error, Param, Transaction, connection::transaction::query_text};

/// A connection that is hung up, and not used again, if it is dropped in the middle of something.
#[derive(Debug)]
pub(crate) struct Borrowed {
    database: Arc<Database>,
    held: Option<Held>,
    at_rest: bool,
    /// The database's count of silences when the connection was last known to work.
    silences: u64,
}

/// A connection, and what it is counted by.
#[derive(Debug)]
pub(super) enum Held {
    Pooled { connection: Object, _turn: OwnedSemaphorePermit },
    Spare { opened: Opened, _place: OwnedSemaphorePermit, _turn: OwnedSemaphorePermit },
    Apart(Opened),
}

impl Held {
    pub(super) fn connection(&self) -> &tokio_postgres::Client {
        match self {
            Self::Pooled { connection, .. } => connection,
            Self::Spare { opened, .. } | Self::Apart(opened) => &opened.connection,
        }
    }

    /// Makes room for another connection.
    pub(super) fn detach(self) -> ClientWrapper {
        match self {
            Self::Pooled { connection, _turn } => Object::take(connection),
            Self::Spare { opened, .. } | Self::Apart(opened) => opened.connection,
        }
    }
}

impl Borrowed {
    pub(super) fn new(database: &Arc<Database>, held: Held) -> Self {
        let silences = database.silences.load(Ordering::Relaxed);
        Self { database: Arc::clone(database), held: Some(held), at_rest: false, silences }
    }

    pub(crate) fn connection(&self) -> &tokio_postgres::Client {
        self.held.as_ref().expect("only `drop` takes the connection").connection()
    }

    /// Returns the connection to the pool if all went well. After an error it may be hung, inside a
    /// transaction, or on a server that is no longer the primary.
    pub(crate) fn settle<T>(mut self, result: Result<T, Error>) -> Result<T, Error> {
        self.at_rest = result.is_ok();
        result
    }

    /// For a holder that keeps the connection between its calls.
    pub(crate) fn rest(mut self) -> Self {
        self.at_rest = true;
        self
    }

    /// Ends a [`rest`](Self::rest), unless the connection no longer works. If a server has been found silent
    /// meanwhile, it has `timeout` to show that it does.
    pub(crate) async fn resume(mut self, timeout: Duration) -> Option<Self> {
        let silences = self.database.silences.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.silences, silences) != silences {
            within(timeout, self.connection().batch_execute("")).await.ok()?;
        }
        self.at_rest = self.connection().is_closed();
        (!self.at_rest).then_some(self)
    }

    /// Whether the server has warned that a commit on this connection may be missing from its synchronous standby.
    pub(crate) fn was_wait_cut_short(&self) -> bool {
        matches!(&self.held, Some(Held::Apart(opened)) if opened.was_wait_cut_short.load(Ordering::Relaxed))
    }

    pub(super) async fn await_answer<T>(
        &self,
        call: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Error> {
        let Ok(answer) = tokio::time::timeout(CALL_TIMEOUT, call).await else {
            // The process may end on this error, and then nothing would be left to do it later.
            self.database.interrupt(self.connection()).await;
            self.database.await_hang_ups(CALL_TIMEOUT).await;
            return Err(unanswered(CALL_TIMEOUT));
        };
        answer.map_err(Error::from_postgres)
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        match self.held.take() {
            Some(held) if !self.at_rest => self.database.hang_up(held),
            Some(Held::Spare { opened, _place, _turn }) => self.database.idle_spares().push(opened),
            _ => {}
        }
    }
}

/// Runs statements as they are, so that the caller decides where transactions begin and end.
impl Transaction for Borrowed {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Ok(self.await_answer(query_text(self.connection(), sql, params)).await?)
    }
}

impl Transaction for &mut Borrowed {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Borrowed::query_text(self, sql, params).await
    }
}

/// Runs each statement in a READ COMMITTED transaction of its own, on one connection.
pub(crate) struct ReadCommitted<'a>(pub(crate) &'a Borrowed);

impl Transaction for ReadCommitted<'_> {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        Ok(self.0.await_answer(transact(self.0.connection(), sql, params)).await?)
    }
}
