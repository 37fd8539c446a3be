//! Storing jobs, a statement's worth at a time.

use std::iter::{Enumerate, Peekable};

use super::{NewJob, Tally, new_job::Row};
use crate::{Client, Error, JobId, Param, Transaction, transaction::query_json};

const MOST_JOBS: usize = 10_000;
const MOST_BYTES: usize = 4 * 1024 * 1024;

const INSERT: &str = "select to_json(evenkeel._insert(
    $1, $2, $3, $4, $5::smallint[], $6::timestamptz[], $7::float8[], $8::jsonb[], $9::boolean))::text";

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
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while rows.len() < MOST_JOBS
            && bytes < MOST_BYTES
            && let Some((index, job)) = self.0.next()
        {
            let kind = job.kind();
            let row = job.into_row().map_err(|fault| {
                if index == 0 && !self.has_more() {
                    fault.while_trying(format_args!("enqueue a job of kind {kind:?}"))
                } else {
                    fault.while_trying(format_args!("enqueue the job at index {index}, of kind {kind:?}"))
                }
            })?;
            bytes += row.payload.len();
            rows.push(row);
        }
        Ok(Batch(rows))
    }
}

pub(super) struct Batch(Vec<Row>);

impl Batch {
    pub(super) fn add_to(&self, tally: &mut Tally) {
        for alike in self.0.chunk_by(|a, b| (a.queue, a.kind) == (b.queue, b.kind)) {
            tally.add(alike[0].queue, alike[0].kind, alike.len() as u64);
        }
    }

    /// The queue of the only job, if there is only one and it is ready at once.
    pub(super) fn lone_queue(&self) -> Option<&'static str> {
        match &self.0[..] {
            [row] if row.run_at.is_none() && row.delay.is_none() => Some(row.queue),
            _ => None,
        }
    }

    pub(super) async fn insert(
        &self,
        client: &Client,
        transaction: &mut impl Transaction,
        notify: bool,
    ) -> Result<Vec<JobId>, Error> {
        let columns = [
            self.column(|row| Some(row.queue)),
            self.column(|row| Some(row.kind)),
            self.column(|row| Some(&row.group_key)),
            self.column(|row| Some(&row.payload)),
            self.column(|row| row.priority.as_deref()),
            self.column(|row| row.run_at.as_deref()),
            self.column(|row| row.delay.as_deref()),
            self.column(|row| row.options.as_deref()),
        ];
        let mut params: Vec<_> = columns.iter().map(|column| Param::TextArray(column.as_deref())).collect();
        params.push(if notify { "true" } else { "false" }.into());
        query_json(transaction, &client.sql(INSERT), &params).await
    }

    /// `None` where no job has a value.
    fn column<'a>(&'a self, value: fn(&'a Row) -> Option<&'a str>) -> Option<Vec<Option<&'a str>>> {
        let values = self.0.iter().map(value);
        values.clone().any(|value| value.is_some()).then(|| values.collect())
    }
}
