use crate::{Client, Error, Transaction, connection::transaction::query_json};

impl Client {
    /// Deletes the finished jobs that are past their queue's retention, and returns how many.
    ///
    /// Workers do this by themselves. While another connection holds the advisory lock
    /// [`purge_lock_key`](Self::purge_lock_key), this returns at once and deletes nothing.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client) -> Result<(), BoxError> {
    /// println!("{} jobs purged", client.purge().await?);
    /// # Ok(()) }
    /// ```
    pub async fn purge(&self) -> Result<u64, Error> {
        let mut purged = 0;
        loop {
            let (jobs, has_more) = self.purge_batch(&mut self.database()).await?;
            purged += jobs;
            if !has_more {
                return Ok(purged);
            }
        }
    }

    /// Returns how many jobs it deleted, and whether anything may be left to purge.
    pub(crate) async fn purge_batch(&self, transaction: &mut impl Transaction) -> Result<(u64, bool), Error> {
        let sql = self.sql("select json_build_array(jobs, has_more)::text from evenkeel.purge()");
        query_json(transaction, &sql, &[]).await
    }

    /// The two arguments of `pg_advisory_lock` with which you can keep every worker from purging.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client, tx: deadpool_postgres::Transaction<'_>) -> Result<(), BoxError> {
    /// let (class, id) = client.purge_lock_key().await?;
    /// tx.execute("select pg_advisory_xact_lock($1, $2)", &[&class, &id]).await?;
    /// # Ok(()) }
    /// ```
    pub async fn purge_lock_key(&self) -> Result<(i32, i32), Error> {
        let sql = self.sql("select json_build_array(evenkeel.lock_class(), -1)::text");
        query_json(&mut self.database(), &sql, &[]).await
    }
}
