//! Putting back the fetched jobs that lack keys of their type, as a worker does.

use itertools::Itertools;

use super::Fetch;
use crate::{
    Error, Job, Outcome, Param, Transaction,
    connection::transaction::execute,
    types::{claimed::Claimed, outcome::Ending},
};

const PUT_BACK: &str = "select evenkeel._finish_attempts(
    $1::bigint[], array_fill($2::bigint, array[cardinality($3)]), $3, $4, null)::text";

/// Returns the ending of a job that is not for the caller.
pub(super) type Examine = fn(&Claimed) -> Option<Ending>;

pub(super) fn examine<J: Job>(claimed: &Claimed) -> Option<Ending> {
    // The caller learns of a payload that does not fit when it reads it.
    let job: J = claimed.may_lack_keys_of::<J>().then(|| claimed.decode().ok())??;
    claimed.put_back_with_keys_of(&job).unwrap_or_else(|fault| Some(Outcome::fail(fault).into()))
}

impl Fetch {
    /// Returns the jobs that are left for the caller. All are of one claim.
    pub(super) async fn put_back_some(
        &self,
        claimed: Vec<Claimed>,
        transaction: &mut impl Transaction,
    ) -> Result<Vec<Claimed>, Error> {
        let (mut kept, mut ended) = (Vec::new(), Vec::new());
        for job in claimed {
            let typed = self.kinds.iter().find(|(kind, _)| kind.names().any(|name| name == job.kind));
            match typed.and_then(|(_, examine)| examine(&job)) {
                Some(ending) => ended.push((job, ending)),
                None => kept.push(job),
            }
        }
        let Some(claim) = ended.first().map(|(job, _)| job.claim.to_string()) else { return Ok(kept) };

        // `_finish_attempts` needs this order.
        ended.sort_unstable_by_key(|(job, _)| job.id);
        let ids = format!("{{{}}}", ended.iter().map(|(job, _)| job.id).format(","));
        let (endings, details): (Vec<_>, Vec<_>) =
            ended.iter().map(|(_, ending)| (Some(ending.name()), ending.detail())).unzip();
        let params = [
            ids.as_str().into(),
            claim.as_str().into(),
            Param::TextArray(Some(&endings)),
            Param::TextArray(Some(&details)),
        ];
        execute(transaction, &self.queue.client.sql(PUT_BACK), &params).await?;
        Ok(kept)
    }
}
