//! Jobs with unique keys, in a call of several batches. Two calls that took keys batch by batch could each wait for
//! the other, so these jobs are set aside until the input ends, and then sent in the order of their keys.

use super::batch::{Batch, Sink};
use crate::{Enqueued, Error, Transaction, types::row::Row};

/// Each job with its place in the input.
#[derive(Default)]
pub(super) struct Keyed(Vec<(usize, Row)>);

impl Keyed {
    /// Inserts a batch's other jobs. All get their ids now, so that ids follow the input, as sequences need.
    pub(super) async fn set_aside(
        &mut self,
        batch: Batch,
        sink: &mut Sink<'_, impl Transaction>,
        answers: &mut Vec<Enqueued>,
    ) -> Result<(), Error> {
        let rows = batch.into_rows();
        let ids = sink.new_ids(rows.len()).await?;
        let mut others = Batch::default();
        for (mut row, id) in rows.into_iter().zip(ids) {
            row.id = Some(id.to_string());
            if row.unique_key.is_some() {
                self.0.push((answers.len(), row));
            } else {
                others.push(row);
            }
            answers.push(Enqueued::new(id, id));
        }
        sink.insert(&others).await.map(drop)
    }

    pub(super) async fn insert(
        mut self,
        sink: &mut Sink<'_, impl Transaction>,
        answers: &mut [Enqueued],
    ) -> Result<(), Error> {
        // The order in which `_deduplicate` takes keys. Duplicates stay in the order of the input.
        self.0.sort_by(|(_, a), (_, b)| scoped_key(a).cmp(&scoped_key(b)));
        let mut jobs = self.0.into_iter();
        while !jobs.as_slice().is_empty() {
            let (mut places, mut batch) = (Vec::new(), Batch::default());
            while !batch.is_full()
                && let Some((place, row)) = jobs.next()
            {
                places.push(place);
                batch.push(row);
            }
            for (place, answer) in places.into_iter().zip(sink.insert(&batch).await?) {
                answers[place] = answer;
            }
        }
        Ok(())
    }
}

fn scoped_key(row: &Row) -> (&str, Option<&str>, &str) {
    (row.group_key.as_str(), row.unique_key.as_deref(), &*row.kind)
}
