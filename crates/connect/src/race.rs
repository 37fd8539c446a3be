//! Tries servers in order, without waiting out one that is silent.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_postgres::Error;

use super::{failure, is_refusal};

/// How long a server has to itself, before the next is tried beside it.
pub(super) const HEAD_START: Duration = Duration::from_millis(300);

/// While one server is silent the others are tried again, since one of them may be about to be promoted.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Returns the first server that lets us in, and its connection. Fails once each has failed.
///
/// As in libpq, no server is tried after one that refuses the login.
pub(super) async fn first_to_connect<Server: Copy, T, Attempt: Future<Output = Result<T, Error>>>(
    servers: &[Server],
    attempt: impl Fn(Server) -> Attempt,
) -> Result<(Server, T), Error> {
    let mut attempts = FuturesUnordered::new();
    let begin = |index: usize, is_retry: bool| {
        let attempt = attempt(servers[index]);
        async move {
            if is_retry {
                sleep(RETRY_PAUSE).await;
            }
            (index, attempt.await)
        }
    };
    // The latest of each server that has been tried.
    let mut errors: Vec<Option<Error>> = Vec::new();
    let mut next_at = Instant::now();
    loop {
        let refusal = errors.iter().position(|error| error.as_ref().is_some_and(is_refusal));
        let has_next = refusal.is_none() && errors.len() < servers.len();
        if has_next && (errors.last().is_none_or(Option::is_some) || Instant::now() >= next_at) {
            attempts.push(begin(errors.len(), false));
            errors.push(None);
            next_at = Instant::now() + HEAD_START;
            continue;
        }
        if errors.iter().all(Option::is_some) {
            errors.truncate(refusal.map_or(errors.len(), |index| index + 1));
            return Err(match errors.pop().flatten() {
                Some(error) => error,
                None => failure::from_io(std::io::Error::other("the host has no address")).await,
            });
        }
        tokio::select! {
            biased;
            Some((index, outcome)) = attempts.next() => match outcome {
                Ok(connected) => return Ok((servers[index], connected)),
                Err(error) => {
                    if !is_refusal(&error) {
                        attempts.push(begin(index, true));
                    }
                    errors[index] = Some(error);
                }
            },
            () = sleep_until(next_at), if has_next => {}
        }
    }
}
