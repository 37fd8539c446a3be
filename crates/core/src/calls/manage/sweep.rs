use std::{collections::HashSet, mem, time::Duration};

use serde::Deserialize;

use super::{Action, filter::Conditions, scan::Scan};
use crate::{Client, Error, JobId, Param};

const BATCH: usize = 1000;

/// How long to wait for locked or running jobs, unless the caller says otherwise.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// The time between two looks at them.
pub(super) const REST: Duration = Duration::from_millis(50);

/// One pass of an action over the jobs that match, each batch in a transaction of its own.
pub(super) struct Sweep<'a> {
    client: &'a Client,
    action: Action,
    conditions: Conditions,
    unread: Unread<'a>,
    /// Jobs that matched, but were locked or on the move.
    missed: Vec<JobId>,
}

enum Unread<'a> {
    All(Scan<'a>),
    /// The next batch is at the end.
    Listed(Vec<JobId>),
}

/// The counts of `_change_batch`.
#[derive(Default, Deserialize)]
pub(super) struct Batch {
    pub(super) matched: u64,
    pub(super) changed: u64,
    pub(super) stopping: u64,
    missed: Vec<JobId>,
}

impl<'a> Sweep<'a> {
    pub(super) async fn begin(client: &'a Client, action: Action, conditions: Conditions) -> Result<Self, Error> {
        let scan = Scan::new(client, &conditions, action.is_newest_first())?.up_to_now().await?;
        Ok(Self { client, action, conditions, unread: Unread::All(scan), missed: Vec::new() })
    }

    /// A pass over those of these jobs that match.
    pub(super) fn over(client: &'a Client, action: Action, conditions: Conditions, mut ids: Vec<JobId>) -> Self {
        // Each batch puts its own ids in the place of the filter's.
        if let Some(allowed) = &conditions.ids {
            let allowed: HashSet<_> = allowed.iter().collect();
            ids.retain(|id| allowed.contains(id));
        }
        ids.sort_unstable();
        ids.dedup();
        if !action.is_newest_first() {
            ids.reverse();
        }
        Self { client, action, conditions, unread: Unread::Listed(ids), missed: Vec::new() }
    }

    pub(super) fn has_read_all(&self) -> bool {
        match &self.unread {
            Unread::All(scan) => scan.is_done(),
            Unread::Listed(ids) => ids.is_empty(),
        }
    }

    pub(super) fn missed(&self) -> usize {
        self.missed.len()
    }

    /// Changes the next batch, if there is one, and tries all jobs that were missed so far again.
    pub(super) async fn advance(&mut self) -> Result<Batch, Error> {
        let source = format!(
            "select to_json(b) as found, b.reached from evenkeel._change_batch('{}', {{step}}, $6::jsonb) b",
            self.action.name()
        );
        let edit = self.action.argument()?;
        let edit = [Param::Text(edit.as_deref())];
        let mut total = Batch::default();
        let mut listed = mem::take(&mut self.missed);
        match &mut self.unread {
            Unread::All(scan) if scan.is_done() => {}
            Unread::All(scan) => {
                total = scan.step_with(&source, BATCH as u64, &edit).await?;
                listed.append(&mut total.missed);
            }
            Unread::Listed(ids) => listed.extend(ids.drain(ids.len().saturating_sub(BATCH)..).rev()),
        }
        for ids in listed.chunks(BATCH) {
            let mut conditions = self.conditions.clone();
            conditions.ids = Some(ids.to_vec());
            let mut scan = Scan::new(self.client, &conditions, self.action.is_newest_first())?;
            // Large jobs take several batches.
            while !scan.is_done() {
                let mut batch: Batch = scan.step_with(&source, BATCH as u64 + 1, &edit).await?;
                self.missed.append(&mut batch.missed);
                total.matched += batch.matched;
                total.changed += batch.changed;
                total.stopping += batch.stopping;
            }
        }
        Ok(total)
    }
}
