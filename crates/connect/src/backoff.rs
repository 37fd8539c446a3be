//! When a login that was refused may be tried again. Supavisor bans an address after 10 refusals in 150 s.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::{Credentials, Login, Withheld};

const WINDOW: Duration = Duration::from_secs(150);
const MOST_IN_WINDOW: usize = 9;

/// The seconds to wait after as many refusals within the window. They leave room for one try with new credentials.
const PAUSES: [u64; 5] = [0, 1, 4, 16, 30];

/// How often the application is asked for new credentials during a pause.
const ASK_EVERY: Duration = Duration::from_secs(1);

/// The pauses are counted for the whole client, but hold back only the logins that were refused. So a wrong
/// `listen_url` keeps no other connection from being opened.
#[derive(Default)]
pub(super) struct Backoff {
    refused_at: Vec<Instant>,
    refusals: HashMap<Login, Refusal>,
}

/// The latest refusal of a login that has not worked since.
struct Refusal {
    cause: String,
    credentials: Option<Credentials>,
    /// Tokens differ each time, so only the first that differs may cut a pause short.
    awaits_new_credentials: bool,
    asked_at: Option<Instant>,
}

impl Backoff {
    /// Fails if it is of no use to ask for credentials now.
    pub(super) fn permit_asking(&mut self, login: &Login, now: Instant) -> Result<(), Withheld> {
        let is_pausing = self.is_pausing(now);
        let Some(refusal) = self.refusals.get_mut(login).filter(|_| is_pausing) else { return Ok(()) };
        if !refusal.awaits_new_credentials || refusal.asked_at.is_some_and(|at| now < at + ASK_EVERY) {
            return Err(refusal.repeat());
        }
        refusal.asked_at = Some(now);
        Ok(())
    }

    /// Fails if these credentials must not be sent now. After a refusal only one connection tries at a time.
    pub(super) fn permit_login(
        &self,
        login: &Login,
        credentials: Option<&Credentials>,
        is_alone: bool,
        now: Instant,
    ) -> Result<(), Withheld> {
        let Some(refusal) = self.refusals.get(login) else { return Ok(()) };
        let are_new = refusal.awaits_new_credentials && refusal.credentials.as_ref() != credentials;
        let is_due = are_new || !self.is_pausing(now);
        if is_alone && is_due && self.recent_refusals(now) < MOST_IN_WINDOW { Ok(()) } else { Err(refusal.repeat()) }
    }

    pub(super) fn record_success(&mut self, login: &Login) {
        self.refusals.remove(login);
    }

    pub(super) fn record_refusal(
        &mut self,
        login: &Login,
        credentials: Option<Credentials>,
        cause: &str,
        now: Instant,
    ) {
        self.refused_at.retain(|&at| now <= at + WINDOW);
        self.refused_at.push(now);
        let awaits_new_credentials = match self.refusals.get(login) {
            Some(earlier) => earlier.awaits_new_credentials && earlier.credentials == credentials,
            None => credentials.is_some(),
        };
        let refusal = Refusal { cause: cause.to_owned(), credentials, awaits_new_credentials, asked_at: None };
        self.refusals.insert(login.clone(), refusal);
    }

    fn is_pausing(&self, now: Instant) -> bool {
        let pause = Duration::from_secs(PAUSES[self.recent_refusals(now).min(PAUSES.len() - 1)]);
        self.refused_at.last().is_some_and(|&at| now < at + pause)
    }

    fn recent_refusals(&self, now: Instant) -> usize {
        self.refused_at.iter().filter(|&&at| now <= at + WINDOW).count()
    }
}

impl Refusal {
    fn repeat(&self) -> Withheld {
        Withheld::AfterRefusal(self.cause.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(100);

    /// Tries at each tick for ten minutes, with the password that `password_at` gives for that second. Returns
    /// the seconds of the logins that were sent, up to the first with the password `right`.
    fn logins_sent(password_at: impl Fn(u64) -> Option<String>) -> Vec<u64> {
        let (mut backoff, start, login, mut sent) = (Backoff::default(), Instant::now(), Login::UNKNOWN, Vec::new());
        for elapsed in (0..6000).map(|tick| TICK * tick) {
            let (now, credentials) = (start + elapsed, password_at(elapsed.as_secs()).map(Credentials::password));
            let asked = backoff.permit_asking(&login, now);
            if asked.and_then(|()| backoff.permit_login(&login, credentials.as_ref(), true, now)).is_ok() {
                sent.push(elapsed.as_secs());
                if credentials == Some(Credentials::password("right")) {
                    break;
                }
                backoff.record_refusal(&login, credentials, "no", now);
            }
        }
        sent
    }

    #[test]
    fn fewer_than_ten_logins_are_refused_in_150_seconds_and_none_waits_much_over_30() {
        let fixed = logins_sent(|_| None);
        let stale = logins_sent(|_| Some("stale".to_owned()));
        let tokens = logins_sent(|second| Some(second.to_string()));
        let changed = (0..200).step_by(7).map(|at| logins_sent(|second| Some((second > at).to_string())));
        for sent in [fixed, stale, tokens].into_iter().chain(changed) {
            assert!(sent.len() > 20 && sent.windows(10).all(|ten| ten[9] - ten[0] >= 150), "{sent:?}");
            assert!(sent.windows(2).all(|two| two[1] - two[0] <= 31), "{sent:?}");
        }
    }

    #[test]
    fn a_rotated_password_is_tried_within_a_second() {
        for at in (1..400).step_by(13) {
            let sent = logins_sent(|second| Some(if second < at { "stale" } else { "right" }.to_owned()));
            assert!(sent.last().is_some_and(|last| (at..=at + 1).contains(last)), "{at}: {sent:?}");
        }
    }
}
