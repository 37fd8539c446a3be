//! One task polls for all of a client's waiters. A notification would be work for every job that finishes, and
//! PostgreSQL commits notifying transactions one at a time.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use serde::Deserialize;
use tokio::sync::{mpsc, watch};

use super::transaction::query_json;
use crate::{Client, Error, ErrorKind, JobId, JobState, Param};

const SHORTEST_TICK: Duration = Duration::from_millis(20);
const LONGEST_TICK: Duration = Duration::from_millis(200);
const MOST_ENDINGS: usize = 200;

/// The way to the task that polls. It is closed while there is none.
#[derive(Debug, Default)]
pub(crate) struct Waiters(Mutex<Option<mpsc::UnboundedSender<Waiter>>>);

#[derive(Debug)]
struct Waiter {
    id: JobId,
    since: Instant,
    seen: watch::Sender<Seen>,
}

/// What the latest look at a job showed.
#[derive(Debug, Clone)]
pub(crate) enum Seen {
    Nothing,
    Unfinished,
    Failed(Error),
    Ended(Ending),
}

/// A row of `_read_results`.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Ending {
    id: JobId,
    pub(crate) state: Option<JobState>,
    pub(crate) detail: Option<String>,
    pub(crate) output_error: Option<String>,
}

impl Seen {
    pub(crate) fn is_final(&self) -> bool {
        match self {
            Self::Nothing | Self::Unfinished => false,
            Self::Failed(error) => error.kind() != ErrorKind::Unavailable,
            Self::Ended(_) => true,
        }
    }
}

impl Client {
    /// Polls for the job until it has ended, or the receiver is dropped.
    pub(crate) fn watch_job(&self, id: JobId) -> watch::Receiver<Seen> {
        let (seen, receiver) = watch::channel(Seen::Nothing);
        let waiter = Waiter { id, since: Instant::now(), seen };
        let mut poller = self.0.waiters.0.lock().unwrap_or_else(PoisonError::into_inner);
        let unserved = match &*poller {
            Some(poller) => poller.send(waiter).err().map(|unsent| unsent.0),
            None => Some(waiter),
        };
        if let Some(first) = unserved {
            let (sender, arrivals) = mpsc::unbounded_channel();
            *poller = Some(sender);
            tokio::spawn(self.clone().poll_for(vec![first], arrivals));
        }
        receiver
    }

    /// A waiter joins only between two looks, so that none is told of an ending from before it began to wait.
    async fn poll_for(self, mut waiters: Vec<Waiter>, mut arrivals: mpsc::UnboundedReceiver<Waiter>) {
        loop {
            waiters.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
            waiters.retain(|waiter| !waiter.seen.is_closed());
            let Some(youngest) = waiters.last().map(|waiter| waiter.since) else {
                // One that arrives just now finds its channel closed, and asks again.
                return;
            };
            if self.look_for(&mut waiters).await {
                continue;
            }
            // The longer that jobs have taken, the less a little delay matters.
            tokio::time::sleep(SHORTEST_TICK).await;
            let rest = (youngest.elapsed() / 10).min(LONGEST_TICK).saturating_sub(SHORTEST_TICK);
            if let Ok(Some(waiter)) = tokio::time::timeout(rest, arrivals.recv()).await {
                waiters.push(waiter);
            }
        }
    }

    /// Tells each waiter what there is to see, and returns whether more jobs may have ended than one look shows.
    async fn look_for(&self, waiters: &mut Vec<Waiter>) -> bool {
        let endings = self.endings(waiters).await;
        let is_partial = matches!(endings, Ok((_, true)));
        waiters.retain(|waiter| {
            let seen = match endings.as_ref().map(|(endings, _)| endings.get(&waiter.id)) {
                Ok(Some(ending)) => Seen::Ended(ending.clone()),
                Ok(None) if is_partial => return true,
                Ok(None) => Seen::Unfinished,
                Err(error) => Seen::Failed(error.clone()),
            };
            let is_final = seen.is_final();
            waiter.seen.send_if_modified(|known| {
                let is_news = !matches!((&*known, &seen), (Seen::Unfinished, Seen::Unfinished));
                *known = seen;
                is_news
            });
            !is_final
        });
        is_partial
    }

    /// A batch of endings, and whether it is full.
    async fn endings(&self, waiters: &[Waiter]) -> Result<(HashMap<JobId, Ending>, bool), Error> {
        let mut ids: Vec<_> = waiters.iter().map(|waiter| waiter.id).collect();
        ids.sort_unstable();
        ids.dedup();
        let ids: Vec<_> = ids.iter().map(JobId::to_string).collect();
        let ids: Vec<_> = ids.iter().map(|id| Some(id.as_str())).collect();
        let sql = self.sql(&format!(
            "select json_build_array(
                coalesce(json_agg(e), '[]'),
                (count(*) = {MOST_ENDINGS} or sum(octet_length(e.detail)) >= evenkeel._batch_bytes()) is true)::text
            from evenkeel._read_results($1::bigint[], {MOST_ENDINGS}) e"
        ));
        let (endings, is_full): (Vec<Ending>, _) =
            query_json(&mut self.database(), &sql, &[Param::TextArray(Some(&ids))]).await?;
        Ok((endings.into_iter().map(|ending| (ending.id, ending)).collect(), is_full))
    }
}
