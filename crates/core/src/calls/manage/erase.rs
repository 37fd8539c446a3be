use std::{
    fmt,
    time::{Duration, Instant},
};

use futures::{FutureExt, future::BoxFuture};

use super::{
    Action,
    filter::Conditions,
    sweep::{PATIENCE, REST, Sweep},
};
use crate::{
    Client, Error, GroupKey, JobState,
    connection::transaction::{execute, query_json},
    types::validate,
};

impl Client {
    /// Removes a group from all queues: removes its schedules, stops its handlers, and deletes its jobs with their
    /// history, and then its usage and its settings.
    ///
    /// From its beginning no job of the group starts, in any queue, and no schedule enqueues one. It works in batches
    /// that hold up no other group. Once it is complete the key is free, and a job that is enqueued for it then runs.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// while !client.erase_group("acme").await?.is_complete() {
    ///     println!("some of acme's handlers have not stopped yet");
    /// }
    /// # Ok(()) }
    /// ```
    pub fn erase_group(&self, key: impl GroupKey) -> Erase<'static> {
        let key = key.group_key().unwrap_or_default();
        Erase {
            client: self.clone(),
            key,
            patience: PATIENCE,
            on_progress: Box::new(|_| {}),
            erased: Erased::default(),
        }
    }
}

/// The erasure of a group, which is made once this is awaited. What is done stays done if it fails or is dropped,
/// and it is safe to repeat. The group then stays snoozed for up to a minute.
#[must_use = "the group is erased only when this is awaited"]
pub struct Erase<'a> {
    client: Client,
    key: String,
    patience: Duration,
    on_progress: Box<dyn FnMut(Erased) + Send + 'a>,
    erased: Erased,
}

impl Erase<'_> {
    /// Calls `report` after each batch, with the totals so far.
    pub fn on_progress<'a>(self, report: impl FnMut(Erased) + Send + 'a) -> Erase<'a> {
        let Self { client, key, patience, erased, .. } = self;
        Erase { client, key, patience, on_progress: Box::new(report), erased }
    }

    /// How long to wait for handlers to stop, and for new jobs to stop coming. The default is 30 s.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    async fn run(mut self) -> Result<Erased, Error> {
        if self.key.is_empty() {
            return Err(Error::invalid("the group key is empty, so there is no group to erase"));
        }
        validate::group_key(&self.key)?;

        self.repeat("_erase_schedules").await?;

        // Unfinished jobs go first, and again until there are none: until it stops, a handler can enqueue more.
        self.delete(JobState::UNFINISHED).await?;
        let waiting_since = Instant::now();
        loop {
            let is_last_try = waiting_since.elapsed() >= self.patience;
            let is_quiet = self.delete(JobState::UNFINISHED).await?;
            // Only a pass that finds nothing proves that nothing is left.
            if (is_quiet || is_last_try) && (self.delete(JobState::ALL).await? || self.delete(JobState::ALL).await?) {
                // A handler may have set a schedule before it stopped.
                self.repeat("_erase_schedules").await?;
                self.repeat("_erase_keys").await?;
                self.repeat("_erase_usage").await?;
                let lift = self.client.sql("select evenkeel._lift_stop($1)::text");
                execute(&mut self.client.database(), &lift, &[self.key.as_str().into()]).await?;
                erase_settings(&self.client, &self.key).await?;
                return Ok(Erased { is_complete: true, ..self.erased });
            }
            if is_last_try {
                return Ok(self.erased);
            }
            let rescue = self.client.sql("select evenkeel._rescue_unserved()::text");
            query_json::<u64>(&mut self.client.database(), &rescue, &[]).await?;
            tokio::time::sleep(REST).await;
        }
    }

    /// Begins or renews the group's stop, as each batch does first.
    async fn keep_stopped(&mut self) -> Result<(), Error> {
        let stop = self.client.sql("select to_json(evenkeel._stop_group($1))::text");
        let queue_ids: Vec<i32> = query_json(&mut self.client.database(), &stop, &[self.key.as_str().into()]).await?;
        // A claim that began before the stop ends before its queue's lock is free. The wait for that is short, since a
        // fetch whose transaction stays open has long made its claim.
        let await_claim = self.client.sql("select evenkeel._lock_queue($1::int)::text");
        for id in queue_ids {
            execute(&mut self.client.database(), &await_claim, &[id.to_string().as_str().into()]).await?;
        }
        Ok(())
    }

    /// Calls a function that erases a batch of something of the group's, until there is no more.
    async fn repeat(&mut self, function: &str) -> Result<(), Error> {
        let sql = self.client.sql(&format!("select evenkeel.{function}($1, 1000)::text"));
        loop {
            self.keep_stopped().await?;
            if query_json::<u64>(&mut self.client.database(), &sql, &[self.key.as_str().into()]).await? == 0 {
                return Ok(());
            }
        }
    }

    /// Makes one pass over the group's jobs in these states, and returns whether there were none.
    async fn delete(&mut self, states: &[JobState]) -> Result<bool, Error> {
        let mut conditions = Conditions::of_group(&self.key);
        conditions.states = Some(states.to_vec());
        let client = self.client.clone();
        let mut sweep = Sweep::begin(&client, Action::Delete, conditions).await?;
        let mut is_empty = true;
        while !sweep.has_read_all() {
            self.keep_stopped().await?;
            let batch = sweep.advance().await?;
            is_empty &= batch.matched == 0;
            self.erased.jobs += batch.changed;
            (self.on_progress)(self.erased);
        }
        Ok(is_empty)
    }
}

/// Each queue has a transaction of its own, so that none stays locked while another's lock is awaited.
async fn erase_settings(client: &Client, key: &str) -> Result<(), Error> {
    let find = client.sql(include_str!("../../../sql/queries/queues_with_settings.sql"));
    let queues: Vec<String> = query_json(&mut client.database(), &find, &[key.into()]).await?;
    let erase = client.sql("select evenkeel._erase_settings($1, $2)::text");
    for queue in &queues {
        execute(&mut client.database(), &erase, &[queue.as_str().into(), key.into()]).await?;
    }
    client.unassign_tier(key).await
}

impl<'a> IntoFuture for Erase<'a> {
    type Output = Result<Erased, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.run().boxed()
    }
}

impl fmt::Debug for Erase<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Erase").field("group", &self.key).field("patience", &self.patience).finish_non_exhaustive()
    }
}

/// What an [`Erase`] has done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use = "the erasure may not be complete"]
pub struct Erased {
    jobs: u64,
    is_complete: bool,
}

impl Erased {
    /// The jobs that it deleted, counting running ones, which go as soon as their handlers have stopped.
    pub fn jobs(&self) -> u64 {
        self.jobs
    }

    /// Whether nothing of the group is left.
    ///
    /// If not, its [patience](Erase::patience) ran out while a handler still ran, a transaction held a job, or new
    /// jobs kept coming. The group's settings are then kept, and it stays snoozed for up to a minute. Erase it again.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}
