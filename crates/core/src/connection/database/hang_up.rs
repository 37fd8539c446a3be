//! Closing a connection in the middle of a call, so that its backend ends too.
//!
//! A backend that waits for a lock or a synchronous standby does not read its socket, and so never learns that it
//! was closed. The call is cancelled first. Nobody reads its answer: PostgreSQL reports success for a commit whose
//! wait for the standby was cancelled.

use std::{sync::Arc, time::Duration};

use scopeguard::ScopeGuard;
use tokio::{runtime::Handle, sync::watch, time::timeout};
use tokio_postgres::CancelToken;

use super::{Database, Held};

/// Most calls that are dropped end by themselves within this time.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a call has to end, before its server is taken for silent and another connection may replace its own.
const GRACE: Duration = Duration::from_secs(1);

/// How long the connection stays open even then. Its call may be in a pooler's queue, where it cannot be cancelled
/// yet, and a pooler whose client has gone replaces the server connection while its backend still waits.
const LINGER: Duration = Duration::from_secs(60 * 60);

impl Database {
    pub(super) fn hang_up(self: &Arc<Self>, held: Held) {
        // The task may never run, and even then the connection must not return to the pool.
        let held = scopeguard::guard(held, |held| drop(held.detach()));
        let Ok(runtime) = Handle::try_current() else { return };
        let (database, under_way) = (Arc::clone(self), self.hang_ups.subscribe());
        runtime.spawn(async move {
            let has_ended = database.interrupt(held.connection()).await;
            let connection = ScopeGuard::into_inner(held).detach();
            if !has_ended {
                database.distrust_idle_connections();
                drop(under_way);
                let _ = timeout(LINGER, database.cancel_until_idle(&connection, None)).await;
            }
        });
    }

    /// Cancels what the connection is doing, and says whether that has ended.
    pub(super) async fn interrupt(self: &Arc<Self>, connection: &tokio_postgres::Client) -> bool {
        timeout(GRACE, self.cancel_until_idle(connection, Some(self.hang_ups.subscribe()))).await.is_ok()
    }

    /// Waits, for at most `patience`, until the backends of calls that were given up have ended.
    pub(crate) async fn await_hang_ups(&self, patience: Duration) {
        let _ = timeout(patience.min(GRACE), self.hang_ups.closed()).await;
    }

    /// One cancel is not enough: it is lost if it overtakes the call, and ends only one of a procedure's waits.
    async fn cancel_until_idle(
        self: &Arc<Self>,
        connection: &tokio_postgres::Client,
        under_way: Option<watch::Receiver<()>>,
    ) {
        // Answers come in order, so this one follows that of the call.
        let mut is_idle = std::pin::pin!(connection.batch_execute(""));
        let mut pause = FIRST_PAUSE;
        while timeout(pause, &mut is_idle).await.is_err() {
            let (database, token, under_way) = (Arc::clone(self), connection.cancel_token(), under_way.clone());
            // A task of its own, since a pooler must not see it broken off.
            tokio::spawn(async move {
                let _ = timeout(CANCEL_TIMEOUT, database.cancel(&token)).await;
                drop(under_way);
            });
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn cancel(&self, token: &CancelToken) {
        if let Some(target) = &self.target {
            return target.cancel(token).await;
        }
        if self.is_direct.get().is_none() {
            let _ = self.open().await;
        }
        if self.is_direct.get() == Some(&true) {
            evenkeel_connect::cancel_directly(token).await;
        }
    }
}
