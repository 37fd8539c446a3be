//! Moving kinds out of a queue, and removing one that is left unused.

use crate::{
    Error, Param, QueueHandle,
    connection::transaction::{execute, query_json},
    types::validate,
};

impl QueueHandle {
    /// Moves kinds from this queue to another: their waiting jobs, their stored schedules, and every job that is still
    /// enqueued here afterwards. No sequence runs in both queues. Call it before you deploy the code that names the new queue.
    ///
    /// Kinds that share a sequence must move together. Finished jobs stay where they ran. If this is cut short, workers move the
    /// rest. A move to this same queue ends the forwarding.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// client.queue("default").move_kinds(["export"], "exports").await?;
    /// # Ok(()) }
    /// ```
    pub async fn move_kinds(
        &self,
        kinds: impl IntoIterator<Item = impl Into<String>>,
        to_queue: &str,
    ) -> Result<(), Error> {
        let kinds: Vec<String> = kinds.into_iter().map(Into::into).collect();
        [&self.name, to_queue].into_iter().try_for_each(|queue| validate::name("queue", queue))?;
        kinds.iter().try_for_each(|kind| validate::name("kind", kind))?;
        let (mut database, from) = (self.client.database(), self.name.as_str());

        let named: Vec<_> = kinds.iter().map(|kind| Some(kind.as_str())).collect();
        let begin = self.client.sql("select evenkeel.move_kinds($1, $2, $3)::text");
        execute(&mut database, &begin, &[Param::TextArray(Some(&named)), from.into(), to_queue.into()]).await?;
        let forward = self.client.sql("select evenkeel._forward_kind($1, $2, 1000)::text");
        for kind in &kinds {
            while query_json(&mut database, &forward, &[from.into(), kind.as_str().into()]).await? {}
        }
        Ok(())
    }

    /// Removes the queue with all its settings, and returns whether there was one. Its usage stays.
    ///
    /// It is refused while the queue has a job in any state, a live worker, a schedule or a subscription.
    pub async fn remove(&self) -> Result<bool, Error> {
        validate::name("queue", &self.name)?;
        let sql = self.client.sql("select evenkeel.remove_queue($1)::text");
        query_json(&mut self.client.database(), &sql, &[self.name.as_str().into()]).await
    }
}
