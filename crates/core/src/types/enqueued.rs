use crate::JobId;

/// What came of enqueueing one job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Enqueued {
    id: JobId,
    is_duplicate: bool,
}

impl Enqueued {
    /// For a job that was offered one id, and is known by another if it was a duplicate.
    pub(crate) fn new(offered: JobId, id: JobId) -> Self {
        Self { id, is_duplicate: id != offered }
    }

    /// The id of the new job, or of the one that holds its unique key.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Whether another job held the unique key, so that none was added.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }
}
