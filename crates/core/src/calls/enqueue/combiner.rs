//! Single enqueues on the pool. A statement and its commit cost many times what one more job in it does, so jobs
//! that come while others are on their way share the next statement.

use std::{collections::HashSet, sync::PoisonError, time::Duration};

use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{batch::Batch, detailed::only};
use crate::{
    Client, Enqueued, Error, ErrorKind,
    connection::{
        database::Borrowed,
        gathering::{Answer, Request},
    },
    types::row::Row,
};

/// How long jobs wait for a turn before they go without one, since the statements ahead may be stuck or far away.
const PATIENCE: Duration = Duration::from_millis(5);
const MOST_JOBS: usize = 256;
/// A job with a larger payload gains little by sharing, and would slow the others.
const LARGEST_PAYLOAD: usize = 16 * 1024;

impl Client {
    /// Returns once the job is committed.
    pub(super) async fn commit_single(&self, row: Row) -> Result<Enqueued, Error> {
        if row.payload.len() > LARGEST_PAYLOAD {
            return self.commit_alone(row).await;
        }
        if let Ok(_turn) = self.0.combiner.line_for(&row).turns.try_acquire() {
            return self.commit_alone(row).await;
        }
        let (caller, answer) = oneshot::channel();
        self.join_next_statement(Request { row, caller });
        match answer.await {
            Ok(Answer::Final(result)) => result,
            Ok(Answer::TryAlone(row)) => self.commit_alone(*row).await,
            Err(_) => Err(Error::new(
                ErrorKind::Unavailable,
                "the runtime shut down during the enqueue. The job may or may not have been added",
            )),
        }
    }

    async fn commit_alone(&self, row: Row) -> Result<Enqueued, Error> {
        let borrowed = self.database().borrow().await?;
        let mut batch = Batch::default();
        batch.push(row);
        only(self.commit_and_announce(&batch, borrowed).await?)
    }

    fn join_next_statement(&self, request: Request) {
        let runtime = Handle::current();
        let mut gathering =
            self.0.combiner.line_for(&request.row).gathering.lock().unwrap_or_else(PoisonError::into_inner);
        let left_over = match gathering.get(&runtime.id()) {
            Some(statement) => statement.try_send(request).err().map(|unsent| unsent.into_inner()),
            None => Some(request),
        };
        if let Some(first) = left_over {
            let (statement, arrivals) = mpsc::channel(MOST_JOBS - 1);
            gathering.retain(|_, statement| !statement.is_closed());
            gathering.insert(runtime.id(), statement);
            // A task, because any caller may be dropped, or be left unpolled.
            runtime.spawn(self.clone().commit_together(first, arrivals));
        }
    }

    /// Ends early, and cancels its statement, once no caller is left.
    async fn commit_together(self, first: Request, mut arrivals: mpsc::Receiver<Request>) {
        let _turn = tokio::time::timeout(PATIENCE, self.0.combiner.line_for(&first.row).turns.acquire()).await;
        arrivals.close();
        let (mut rows, mut callers) = (vec![first.row], vec![first.caller]);
        while let Some(request) = arrivals.recv().await {
            rows.push(request.row);
            callers.push(request.caller);
        }

        let Some(borrowed) = while_awaited(&mut callers, self.database().borrow()).await else { return };
        let (batch, mut callers) = combine(rows, callers);
        let commit = async { self.commit_and_announce(&batch, borrowed?).await };
        let Some(result) = while_awaited(&mut callers, commit).await else { return };

        let stored_nothing = result.as_ref().map_or_else(Error::has_rolled_back, Vec::is_empty);
        let answers: Vec<_> = match result {
            _ if stored_nothing && batch.is_combined => {
                batch.into_rows().into_iter().map(|row| Answer::TryAlone(Box::new(row))).collect()
            }
            Ok(added) => added.into_iter().map(|job| Answer::Final(Ok(job))).collect(),
            Err(error) => callers.iter().map(|_| Answer::Final(Err(error.clone()))).collect(),
        };
        for (caller, answer) in callers.into_iter().zip(answers) {
            let _ = caller.send(answer);
        }
    }

    async fn commit_and_announce(&self, batch: &Batch, borrowed: Borrowed) -> Result<Vec<Enqueued>, Error> {
        let announcer = self.0.announcer.as_ref();
        let deferred = announcer.zip(batch.ready_queues()).filter(|(announcer, queues)| !announcer.take_turn(queues));
        let answers = batch.commit(self, borrowed, announcer.is_some() && deferred.is_none()).await?;
        if let Some((announcer, queues)) = deferred {
            queues.into_iter().for_each(|queue| announcer.follow_up(self, queue));
        }
        Ok(answers)
    }
}

/// Leaves out the jobs whose callers are gone. One that repeats a key of the batch goes alone, to be judged against a stored job.
fn combine(rows: Vec<Row>, callers: Vec<oneshot::Sender<Answer>>) -> (Batch, Vec<oneshot::Sender<Answer>>) {
    let (mut batch, mut kept, mut keys) = (Batch::default(), Vec::new(), HashSet::new());
    for (row, caller) in rows.into_iter().zip(callers).filter(|(_, caller)| !caller.is_closed()) {
        if row.unique_key.as_ref().is_some_and(|key| !keys.insert((row.group_key.clone(), key.clone()))) {
            let _ = caller.send(Answer::TryAlone(Box::new(row)));
        } else {
            batch.push(row);
            kept.push(caller);
        }
    }
    batch.is_combined = kept.len() > 1;
    (batch, kept)
}

/// `None` if all callers are dropped before the work is done.
async fn while_awaited<T>(callers: &mut [oneshot::Sender<Answer>], work: impl Future<Output = T>) -> Option<T> {
    let all_are_gone = async {
        for caller in callers {
            caller.closed().await;
        }
    };
    tokio::select! {
        biased;
        () = all_are_gone => None,
        output = work => Some(output),
    }
}
