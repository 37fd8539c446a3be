//! Connections: borrowed from the pool or opened apart, and never waited on for ever.

mod borrowed;
mod hang_up;

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use deadpool::managed::{Manager as _, TimeoutType, Timeouts};
use deadpool_postgres::{Pool, PoolError};
use evenkeel_connect::{Logins, Opened, Target, Withheld};
use tokio::sync::{Semaphore, watch};

use self::borrowed::Held;
pub(crate) use self::borrowed::{Borrowed, ReadCommitted};
use super::transaction::query_text;
use crate::{BoxError, Error, ErrorKind, Param, Transaction, types::error::with_causes};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// The most connections beside the pool, for calls that find it taken by the application.
const SPARES: usize = 4;

#[derive(Debug)]
pub(crate) struct Database {
    pub(crate) pool: Pool,
    /// Unknown when the pool is the user's own.
    pub(crate) target: Option<Target>,
    /// Whether the user's own pool leads straight to PostgreSQL, and not to a pooler.
    is_direct: OnceLock<bool>,
    logins: Arc<Logins>,
    /// One for each connection of the pool. So if a call has its turn and finds the pool empty, the application
    /// holds some of it.
    turns: Arc<Semaphore>,
    spare_places: Arc<Semaphore>,
    idle_spares: Mutex<Vec<Opened>>,
    /// Has a receiver for each connection that is being hung up, and may still have a backend.
    hang_ups: watch::Sender<()>,
    /// How often a server has been found silent.
    silences: AtomicU64,
}

impl Database {
    pub(crate) fn new(pool: Pool, target: Option<Target>, logins: Arc<Logins>) -> Arc<Self> {
        Arc::new(Self {
            turns: Arc::new(Semaphore::new(pool.status().max_size.max(1))),
            spare_places: Arc::new(Semaphore::new(SPARES)),
            idle_spares: Mutex::default(),
            hang_ups: watch::Sender::new(()),
            silences: AtomicU64::new(0),
            is_direct: OnceLock::new(),
            pool,
            target,
            logins,
        })
    }

    /// Waits only for other calls of ours. The caller may be a handler that holds a connection itself.
    pub(crate) async fn borrow(self: &Arc<Self>) -> Result<Borrowed, Error> {
        let cause = match tokio::time::timeout(CALL_TIMEOUT, self.take_pooled_or_spare()).await {
            Ok(Ok(held)) => return Ok(Borrowed::new(self, held)),
            Ok(Err(PoolError::Backend(error))) => return Err(unconnected(self.target.as_ref(), &error)),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("none came in {CALL_TIMEOUT:?}, so all are in use or the database does not answer"),
        };
        let message = format!("cannot get a connection from the pool: {cause}");
        Err(Error::new(ErrorKind::Unavailable, message))
    }

    async fn take_pooled_or_spare(&self) -> Result<Held, PoolError> {
        let turn = Arc::clone(&self.turns).acquire_owned().await.map_err(|_| PoolError::Closed)?;
        let at_once = Timeouts { wait: Some(Duration::ZERO), ..self.pool.timeouts() };
        match self.pool.timeout_get(&at_once).await {
            Err(PoolError::Timeout(TimeoutType::Wait)) => {}
            pooled => return Ok(Held::Pooled { connection: pooled?, _turn: turn }),
        }
        let place = tokio::select! {
            biased;
            Ok(place) = Arc::clone(&self.spare_places).acquire_owned() => place,
            pooled = self.pool.get() => return Ok(Held::Pooled { connection: pooled?, _turn: turn }),
        };
        match self.take_spare().await {
            Ok(opened) => return Ok(Held::Spare { opened, _place: place, _turn: turn }),
            // The role may be allowed no more connections than the pool has.
            Err(error) => tracing::warn!(%error, "no spare connection could be opened, so a call waits for the pool"),
        }
        drop(place);
        Ok(Held::Pooled { connection: self.pool.get().await?, _turn: turn })
    }

    async fn take_spare(&self) -> Result<Opened, Error> {
        let idle = std::iter::from_fn(|| self.idle_spares().pop()).find(|spare| !spare.connection.is_closed());
        match idle {
            Some(spare) => Ok(spare),
            None => self.open().await,
        }
    }

    /// A connection that the pool does not count, driven by the calling runtime.
    pub(crate) async fn open_apart(self: &Arc<Self>) -> Result<Borrowed, Error> {
        Ok(Borrowed::new(self, Held::Apart(self.open().await?)))
    }

    async fn open(&self) -> Result<Opened, Error> {
        let opened = match &self.target {
            Some(target) => target.open().await,
            None => self.logins.attempt_elsewhere(|| self.open_through_manager()).await,
        };
        opened.map_err(|error| unconnected(self.target.as_ref(), &error))
    }

    async fn open_through_manager(&self) -> Result<Opened, tokio_postgres::Error> {
        let manager = self.pool.manager();
        let mut connection = manager.create().await?;
        // The manager lists each connection's statement cache until it is told to forget it.
        manager.detach(&mut connection);
        if self.is_direct.get().is_none() {
            let _ = self.is_direct.set(evenkeel_connect::is_direct(&connection).await?);
        }
        Ok(Opened { connection, was_wait_cut_short: Arc::default() })
    }

    /// An idle connection to a silent server looks sound, and each would cost another call its whole timeout.
    fn distrust_idle_connections(&self) {
        self.silences.fetch_add(1, Ordering::Relaxed);
        drop(self.pool.retain(|_, _| false));
        self.idle_spares().clear();
    }

    fn idle_spares(&self) -> MutexGuard<'_, Vec<Opened>> {
        self.idle_spares.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs each statement in a READ COMMITTED transaction of its own, on the pool.
impl Transaction for &Arc<Database> {
    async fn query_text(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<String>, BoxError> {
        let borrowed = Database::borrow(self).await?;
        let answer = borrowed.await_answer(transact(borrowed.connection(), sql, params)).await;
        Ok(borrowed.settle(answer)?)
    }
}

/// Runs one statement at READ COMMITTED, whatever the database's default, in one round trip.
pub(crate) async fn transact(
    connection: &tokio_postgres::Client,
    sql: &str,
    params: &[Param<'_>],
) -> Result<Option<String>, tokio_postgres::Error> {
    // The timeout frees the statement's locks if the commit never arrives.
    let begin = "begin isolation level read committed; set local idle_in_transaction_session_timeout = '3s'";
    let (begun, answer, committed) = futures::join!(
        connection.batch_execute(begin),
        query_text(connection, sql, params),
        connection.batch_execute("commit"),
    );
    begun.and(answer).and_then(|answer| committed.map(|()| answer))
}

pub(crate) async fn within<T>(
    timeout: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    let answer = tokio::time::timeout(timeout, call).await;
    answer.map_err(|_| unanswered(timeout))?.map_err(Error::from_postgres)
}

pub(crate) fn unanswered(timeout: Duration) -> Error {
    Error::new(ErrorKind::Unavailable, format!("the database did not answer within {timeout:?}"))
}

pub(crate) fn unconnected(target: Option<&Target>, error: &tokio_postgres::Error) -> Error {
    let place = target.map(|target| format!(" at {target}")).unwrap_or_default();
    if let Some(withheld) = Withheld::behind(error) {
        let kind = if evenkeel_connect::is_refusal(error) { ErrorKind::Refused } else { ErrorKind::Unavailable };
        return Error::new(kind, format!("cannot connect to PostgreSQL{place}: {withheld}"));
    }
    let cause = error.as_db_error().map_or_else(|| with_causes(error), |reported| reported.message().to_owned());
    let (kind, next_step) = if evenkeel_connect::is_refusal(error) {
        (ErrorKind::Refused, "Check the user, password, database and TLS settings of the connection string")
    } else {
        (ErrorKind::Unavailable, "Check that it is running, and that the host and port are right")
    };
    Error::new(kind, format!("cannot connect to PostgreSQL{place}: {cause}. {next_step}"))
}
