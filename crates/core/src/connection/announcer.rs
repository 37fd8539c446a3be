//! PostgreSQL commits notifying transactions one at a time, each with its own wait for the disk. So
//! when jobs come in quick succession only the first notifies, and one later notification, which needs
//! no disk, stands for the rest.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use crate::{Client, Transaction};

const GAP: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(crate) struct Announcer(Mutex<HashMap<&'static str, Announced>>);

#[derive(Debug, Default)]
struct Announced {
    last_at: Option<Instant>,
    /// When a notification that has been promised will be sent.
    next_at: Option<Instant>,
}

impl Announcer {
    /// Whether an enqueue should notify in its own transaction. If not, it must call `follow_up` for each of its queues.
    pub(crate) fn take_turn(&self, queues: &[&'static str]) -> bool {
        let is_due = |announced: &mut Announced| announced.last_at.is_none_or(|at| at.elapsed() >= GAP);
        let notifies = queues.iter().any(|queue| self.with(queue, is_due));
        if notifies {
            queues.iter().for_each(|queue| self.with(queue, |announced| announced.last_at = Some(Instant::now())));
        }
        notifies
    }

    /// Sees to it that a notification follows a job that has just been committed without one.
    pub(crate) fn follow_up(&self, client: &Client, queue: &'static str) {
        let now = Instant::now();
        let is_promised = self.with(queue, |announced| {
            let is_promised = announced.next_at.is_some_and(|at| at > now);
            if !is_promised {
                (announced.last_at, announced.next_at) = (Some(now), Some(now + GAP));
            }
            is_promised
        });
        if is_promised {
            return;
        }
        let client = client.clone();
        tokio::spawn(async move {
            tokio::time::sleep_until((now + GAP).into()).await;
            let announce = client.sql("select evenkeel._announce($1)::text");
            if let Err(error) = client.database().query_text(&announce, &[queue.into()]).await {
                tracing::debug!(queue, %error, "cannot notify workers, which will find the jobs by polling");
            }
        });
    }

    fn with<T>(&self, queue: &'static str, change: impl FnOnce(&mut Announced) -> T) -> T {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        change(queues.entry(queue).or_default())
    }
}
