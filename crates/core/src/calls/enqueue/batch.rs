//! Storing jobs, a statement's worth at a time.

use std::{
    borrow::Cow,
    iter::{Enumerate, Peekable},
};

use itertools::Itertools;

use super::{NewJob, Tally};
use crate::{
    Client, Enqueued, Error, JobId, Param, Transaction,
    connection::{
        database::{Borrowed, ReadCommitted},
        transaction::query_json,
    },
    types::{options::Options, row::Row},
};

const MOST_JOBS: usize = 10_000;
const MOST_BYTES: usize = 4 * 1024 * 1024;

const INSERT: &str = "select to_json(evenkeel._insert(
    $1, $2, $3, $4, $5::smallint[], $6::timestamptz[], $7::float8[], $8::jsonb[], $9::boolean, $10::bigint[]))::text";

/// Also answers with the ids that the jobs were offered, which duplicates do not get.
fn insert_keyed_with(function: &str) -> String {
    format!(
        "select json_build_array(offered, evenkeel.{function}(
            $1, $2, $3, $4, $5::smallint[], $6::timestamptz[], $7::float8[], $8::jsonb[], $9::boolean, offered))::text
        from coalesce($10::bigint[], evenkeel._new_ids(cardinality($4))) offered"
    )
}

/// Validates jobs as they are needed, so that only one batch is in memory.
pub(super) struct Batches<I: Iterator<Item = NewJob>>(Peekable<Enumerate<I>>);

impl<I: Iterator<Item = NewJob>> Batches<I> {
    pub(super) fn new(jobs: I) -> Self {
        Self(jobs.enumerate().peekable())
    }

    pub(super) fn has_more(&mut self) -> bool {
        self.0.peek().is_some()
    }

    pub(super) fn next(&mut self) -> Result<Batch, Error> {
        let inherited = Options::inherited();
        let mut batch = Batch::default();
        while !batch.is_full()
            && let Some((index, job)) = self.0.next()
        {
            let kind = job.kind();
            batch.push(job.into_row(&inherited).map_err(|fault| {
                if index == 0 && !self.has_more() {
                    fault.while_trying(format_args!("enqueue a job of kind {kind:?}"))
                } else {
                    fault.while_trying(format_args!("enqueue the job at index {index}, of kind {kind:?}"))
                }
            })?);
        }
        Ok(batch)
    }
}

#[derive(Default)]
pub(super) struct Batch {
    rows: Vec<Row>,
    bytes: usize,
    /// Its jobs are those of several callers. So if a unique key is locked, none is added and there are no answers.
    pub(super) is_combined: bool,
}

impl Batch {
    pub(super) fn push(&mut self, row: Row) {
        self.bytes += row.payload.len();
        self.rows.push(row);
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows.len() >= MOST_JOBS || self.bytes >= MOST_BYTES
    }

    pub(super) fn has_keys(&self) -> bool {
        self.rows.iter().any(|row| row.unique_key.is_some())
    }

    pub(super) fn into_rows(self) -> Vec<Row> {
        self.rows
    }

    pub(super) fn take_only_row(&mut self) -> Option<Row> {
        if self.rows.len() == 1 { std::mem::take(self).rows.pop() } else { None }
    }

    /// The jobs' queues, if all jobs are ready at once and code names their queues.
    pub(super) fn ready_queues(&self) -> Option<Vec<&'static str>> {
        let queues = self.rows.iter().map(|row| match *row {
            Row { queue: Cow::Borrowed(queue), run_at: None, delay: None, is_held_back: false, .. } => Some(queue),
            _ => None,
        });
        queues.dedup().sorted().dedup().collect()
    }

    /// Adds the jobs in a transaction of their own.
    pub(super) async fn commit(
        &self,
        client: &Client,
        mut borrowed: Borrowed,
        notify: bool,
    ) -> Result<Vec<Enqueued>, Error> {
        let tally = &mut Tally::default();
        // At a higher isolation level, which may be the database's default, a race for a unique key is an error.
        let answers = if self.has_keys() {
            Sink { client, transaction: &mut ReadCommitted(&borrowed), notify, tally }.insert(self).await?
        } else {
            Sink { client, transaction: &mut borrowed, notify, tally }.insert(self).await?
        };
        tally.record_as_enqueued();
        borrowed.settle(Ok(answers))
    }

    /// `None` where no job has a value.
    fn column<'a>(&'a self, value: fn(&'a Row) -> Option<&'a str>) -> Option<Vec<Option<&'a str>>> {
        let values = self.rows.iter().map(value);
        values.clone().any(|value| value.is_some()).then(|| values.collect())
    }
}

/// Where the batches of one call go.
pub(super) struct Sink<'a, T> {
    pub(super) client: &'a Client,
    pub(super) transaction: &'a mut T,
    pub(super) notify: bool,
    /// Counts the jobs that were added.
    pub(super) tally: &'a mut Tally,
}

impl<T: Transaction> Sink<'_, T> {
    pub(super) async fn new_ids(&mut self, jobs: usize) -> Result<Vec<JobId>, Error> {
        let sql = self.client.sql(&format!("select to_json(evenkeel._new_ids({jobs}))::text"));
        query_json(self.transaction, &sql, &[]).await
    }

    pub(super) async fn insert(&mut self, batch: &Batch) -> Result<Vec<Enqueued>, Error> {
        if batch.rows.is_empty() {
            return Ok(Vec::new());
        }
        let is_of_one_kind = batch.rows.iter().map(|row| (&row.queue, &row.kind)).all_equal();
        let named = if is_of_one_kind { &batch.rows[..1] } else { &batch.rows[..] };
        let columns = [
            Some(named.iter().map(|row| Some(&*row.queue)).collect()),
            Some(named.iter().map(|row| Some(&*row.kind)).collect()),
            batch.column(|row| Some(&row.group_key)),
            batch.column(|row| Some(&row.payload)),
            batch.column(|row| row.priority.as_deref()),
            batch.column(|row| row.run_at.as_deref()),
            batch.column(|row| row.delay.as_deref()),
            batch.column(|row| row.options.as_deref()),
        ];
        let ids = batch.column(|row| row.id.as_deref());
        let mut params: Vec<_> = columns.iter().map(|column| Param::TextArray(column.as_deref())).collect();
        params.push(if self.notify { "true" } else { "false" }.into());
        params.push(Param::TextArray(ids.as_deref()));

        let answers: Vec<Enqueued> = if batch.has_keys() {
            let sql = insert_keyed_with(if batch.is_combined { "_insert_unless_locked" } else { "_insert" });
            let (offered, ids): (Vec<JobId>, Option<Vec<JobId>>) =
                query_json(self.transaction, &self.client.sql(&sql), &params).await?;
            offered.into_iter().zip(ids.unwrap_or_default()).map(|(offered, id)| Enqueued::new(offered, id)).collect()
        } else {
            let ids: Vec<JobId> = query_json(self.transaction, &self.client.sql(INSERT), &params).await?;
            ids.into_iter().map(|id| Enqueued::new(id, id)).collect()
        };
        self.count(batch, &answers);
        Ok(answers)
    }

    fn count(&mut self, batch: &Batch, answers: &[Enqueued]) {
        let mut answers = answers.iter();
        for alike in batch.rows.chunk_by(|a, b| (&a.queue, &a.kind) == (&b.queue, &b.kind)) {
            let added = answers.by_ref().take(alike.len()).filter(|answer| !answer.is_duplicate()).count();
            self.tally.add(alike[0].queue.clone(), alike[0].kind.clone(), added as u64);
        }
    }
}
