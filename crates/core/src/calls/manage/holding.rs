//! What a running job can say of the resources that it holds.

use itertools::Itertools;

use crate::{
    Client, Error, JobId, Outcome, Use,
    types::{claimed::Claimed, outcome::Ending, uses},
};

impl Claimed {
    /// Corrects what the job took of a resource's rate, if this claim still holds. The cost is also that of `others` in its batch.
    pub async fn settle(&self, client: &Client, resource: &str, cost: i64, others: &[JobId]) -> Result<(), Error> {
        self.check_settlement(resource, cost)?;
        let sql = "select bool_and(evenkeel.settle(j.id, $2::bigint, $3, j.cost))::text
            from (select $1::bigint, $4::bigint union all select unnest($5::bigint[]), 0) j(id, cost)";
        let others = format!("{{{}}}", others.iter().format(","));
        self.write_if_held(client, sql, &[resource, &cost.to_string(), &others]).await
    }

    /// Says what [`settle`](Self::settle) would refuse without asking the database.
    pub fn check_settlement(&self, resource: &str, cost: i64) -> Result<(), Error> {
        let checked = self.require_use_of(resource).and_then(|()| uses::validate_cost(resource, cost));
        checked.map_err(|fault| fault.while_trying(format_args!("settle")))
    }

    /// Gives a job that was never stored these uses, as an enqueue would.
    pub fn set_uses(&mut self, uses: Vec<Use>) -> Result<(), Error> {
        self.options.get_or_insert_default().uses = uses::stored(uses)?;
        Ok(())
    }

    /// The outcome, or a failure if it snoozes a resource that the job does not use.
    pub fn checked(&self, outcome: Outcome) -> Outcome {
        if let Ending::SnoozedResource { resource, delay } = &outcome.0
            && let Err(fault) = self.require_use_of(resource)
        {
            return Outcome::retry_after(*delay, fault.while_trying(format_args!("snooze")));
        }
        outcome
    }

    fn require_use_of(&self, resource: &str) -> Result<(), Error> {
        if self.uses().iter().any(|used| used.resource() == resource) {
            return Ok(());
        }
        Err(Error::invalid(format!("job {} does not use the resource {resource:?}", self.id)))
    }
}
