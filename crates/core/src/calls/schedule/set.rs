use futures::{FutureExt, future::BoxFuture};

use super::{Schedule, timing::out_of_range};
use crate::{
    Client, Error, Transaction,
    connection::transaction::{execute, query_json},
};

const NOW: &str = "select to_json(clock_timestamp())::text";
const SET: &str = "select evenkeel._set_schedule($1::jsonb, $2::timestamptz, $3::timestamptz, $4::boolean)::text";

impl Client {
    /// Stores a schedule until it is removed, in place of any with the same name and group.
    ///
    /// If the timing is unchanged, so is the next tick. A stored schedule wins over one that workers declare.
    pub fn set_schedule(&self, schedule: Schedule) -> SetSchedule<'_> {
        SetSchedule { client: self, schedule }
    }
}

/// A schedule that is stored once this is awaited.
#[derive(Debug)]
#[must_use = "the schedule is stored only when this is awaited"]
pub struct SetSchedule<'a> {
    client: &'a Client,
    schedule: Schedule,
}

impl SetSchedule<'_> {
    /// Stores the schedule inside your transaction, with which it commits or rolls back. A schedule that it
    /// replaces does not tick until then.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<(), Error> {
        let timing = self.schedule.timing.clone();
        let definition = self.schedule.into_definition()?.to_string();
        let now: String = query_json(&mut transaction, NOW, &[]).await?;
        let first_tick = timing.next(now.parse().map_err(out_of_range)?)?.to_string();
        let notify = self.client.0.announcer.is_some().to_string();
        let params = [&definition, &now, &first_tick, &notify].map(|text| text.as_str().into());
        execute(&mut transaction, &self.client.sql(SET), &params).await
    }
}

impl<'a> IntoFuture for SetSchedule<'a> {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let database = self.client.database();
        self.on(database).boxed()
    }
}
