//! Lets the steps of jobs that run side by side share a commit.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use evenkeel_core::{
    Client, Error, ErrorKind,
    engine::{self, NewStep, Written},
};
use tokio::sync::oneshot;

/// A commit takes no further step once it has this many, or this many bytes of values.
const MOST_STEPS: usize = 1000;
const MOST_BYTES: usize = 4 * 1024 * 1024;

type Waiting = (Arc<NewStep>, oneshot::Sender<Result<Written, Error>>);

/// One commit is in flight at a time, and the steps that come meanwhile form the next. So a lone step waits for nothing.
pub(crate) struct StepWriter {
    client: Client,
    line: Mutex<Line>,
}

#[derive(Default)]
struct Line {
    waiting: VecDeque<Waiting>,
    is_served: bool,
}

impl StepWriter {
    pub(crate) fn new(client: Client) -> Arc<Self> {
        Arc::new(Self { client, line: Mutex::default() })
    }

    pub(super) async fn write(self: &Arc<Self>, step: &Arc<NewStep>) -> Result<Written, Error> {
        let (sender, answer) = oneshot::channel();
        let was_served = {
            let mut line = self.line();
            line.waiting.push_back((Arc::clone(step), sender));
            std::mem::replace(&mut line.is_served, true)
        };
        // In a task of its own, so that no handler that is dropped or stalls holds up the others.
        if !was_served {
            tokio::spawn(Arc::clone(self).serve());
        }
        answer.await.unwrap_or_else(|_| Err(unanswered()))
    }

    pub(super) async fn write_alone(&self, step: &NewStep) -> Result<Written, Error> {
        engine::store_steps(&self.client, &[step]).await?.pop().ok_or_else(unanswered)
    }

    async fn serve(self: Arc<Self>) {
        while let Some(batch) = self.next_batch() {
            let steps: Vec<&NewStep> = batch.iter().map(|(step, _)| &**step).collect();
            let answers = engine::store_steps(&self.client, &steps).await;
            for (place, (_, sender)) in batch.into_iter().enumerate() {
                let answer = answers.as_ref().map_err(Error::clone);
                let _ = sender.send(answer.and_then(|answers| answers.get(place).copied().ok_or_else(unanswered)));
            }
            // The handlers that were just answered may have their next steps at once.
            tokio::task::yield_now().await;
        }
    }

    fn next_batch(&self) -> Option<Vec<Waiting>> {
        let mut line = self.line();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < MOST_STEPS
            && bytes < MOST_BYTES
            && let Some(waiting) = line.waiting.pop_front()
        {
            bytes += waiting.0.value.as_ref().map_or(0, String::len);
            batch.push(waiting);
        }
        line.is_served = !batch.is_empty();
        line.is_served.then_some(batch)
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unanswered() -> Error {
    Error::new(ErrorKind::Unavailable, "the write of a step got no answer")
}
