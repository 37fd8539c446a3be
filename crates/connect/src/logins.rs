//! What all logins of one client share: the source of their credentials, and the memory of refusals.

use std::collections::HashMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::{timeout, timeout_at};

use super::backoff::Backoff;
use super::{Credentials, Login, Withheld, is_refusal};

const CALLBACK_TIMEOUT: Duration = Duration::from_secs(10);

/// How long other logins wait for the first. Its host may be silent, or its runtime blocked.
const LEAD: Duration = Duration::from_secs(1);

type Callback = Box<dyn Fn(Login) -> BoxFuture<'static, Result<Credentials, String>> + Send + Sync>;

/// The logins of one client.
#[derive(Default)]
pub struct Logins {
    /// Gives the credentials for each login, or says why it cannot.
    pub callback: Option<Callback>,
    backoff: Mutex<Backoff>,
    /// The login that others wait for, until when, and a channel that closes as it ends.
    leaders: Mutex<HashMap<Login, (Instant, watch::Receiver<()>)>>,
}

impl Logins {
    /// Calls `log_in`, which has its own address and credentials, unless a recent refusal forbids that.
    pub async fn attempt_elsewhere<T, Attempt: Future<Output = Result<T, tokio_postgres::Error>>>(
        &self,
        log_in: impl FnOnce() -> Attempt,
    ) -> Result<T, tokio_postgres::Error> {
        self.attempt(&Login::UNKNOWN, |_| log_in()).await
    }

    /// Calls `log_in` with the application's credentials, unless a recent refusal forbids that.
    pub(super) async fn attempt<T, Attempt: Future<Output = Result<T, tokio_postgres::Error>>>(
        &self,
        login: &Login,
        log_in: impl FnOnce(Option<Credentials>) -> Attempt,
    ) -> Result<T, tokio_postgres::Error> {
        let (credentials, _lead) = match self.prepare(login).await {
            Ok(prepared) => prepared,
            Err(reason) => return Err(reason.into_driver_error().await),
        };
        let outcome = log_in(credentials.clone()).await;
        match &outcome {
            Ok(_) => lock(&self.backoff).record_success(login),
            Err(error) => {
                if let Some(refusal) = error.as_db_error().filter(|_| is_refusal(error)) {
                    lock(&self.backoff).record_refusal(login, credentials, refusal.message(), Instant::now());
                }
            }
        }
        outcome
    }

    async fn prepare(&self, login: &Login) -> Result<(Option<Credentials>, Option<watch::Sender<()>>), Withheld> {
        lock(&self.backoff).permit_asking(login, Instant::now())?;
        let credentials = self.ask_for_credentials(login).await?;
        let lead = self.lead_or_follow(login).await;
        lock(&self.backoff).permit_login(login, credentials.as_ref(), lead.is_some(), Instant::now())?;
        Ok((credentials, lead))
    }

    async fn ask_for_credentials(&self, login: &Login) -> Result<Option<Credentials>, Withheld> {
        let Some(callback) = &self.callback else { return Ok(None) };
        let answer = AssertUnwindSafe(async { callback(login.clone()).await }).catch_unwind();
        let fault = match timeout(CALLBACK_TIMEOUT, answer).await {
            Ok(Ok(Ok(credentials))) => return Ok(Some(credentials)),
            Ok(Ok(Err(error))) => format!("failed: {error}"),
            Ok(Err(_)) => "panicked".to_owned(),
            Err(_) => format!("did not return within {CALLBACK_TIMEOUT:?}"),
        };
        Err(Withheld::NoCredentials(fault))
    }

    /// Of many connections that are opened at once, one goes first, so that a wrong password is refused only once.
    async fn lead_or_follow(&self, login: &Login) -> Option<watch::Sender<()>> {
        let (until, mut leader) = {
            let mut leaders = lock(&self.leaders);
            match leaders.get(login) {
                Some((until, leader)) if Instant::now() < *until && leader.has_changed().is_ok() => {
                    (*until, leader.clone())
                }
                _ => {
                    let (lead, leader) = watch::channel(());
                    leaders.insert(login.clone(), (Instant::now() + LEAD, leader));
                    return Some(lead);
                }
            }
        };
        let _ = timeout_at(until.into(), leader.changed()).await;
        None
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for Logins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Logins").field("has_callback", &self.callback.is_some()).finish_non_exhaustive()
    }
}
