use crate::{Client, Error, Transaction, transaction::query_json};

pub(crate) const PURGE_BATCH: u64 = 2000;

impl Client {
    /// Deletes the finished jobs that are past their queue's retention, and returns how many.
    ///
    /// Workers do this by themselves. While another connection holds the advisory lock
    /// [`purge_lock_key`](Self::purge_lock_key), this returns at once and deletes nothing.
    pub async fn purge(&self) -> Result<u64, Error> {
        let mut purged = 0;
        loop {
            match self.purge_batch(&mut self.database()).await? {
                0 => return Ok(purged),
                batch => purged += batch,
            }
        }
    }

    pub(crate) async fn purge_batch(&self, transaction: &mut impl Transaction) -> Result<u64, Error> {
        query_json(transaction, &self.sql(&format!("select evenkeel._purge({PURGE_BATCH})::text")), &[]).await
    }

    /// The two arguments of `pg_advisory_lock` with which you can keep every node from purging.
    pub async fn purge_lock_key(&self) -> Result<(i32, i32), Error> {
        let sql = self.sql("select json_build_array(evenkeel.lock_class(), -1)::text");
        query_json(&mut self.database(), &sql, &[]).await
    }
}
