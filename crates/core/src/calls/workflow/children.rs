use std::time::Duration;

use itertools::Itertools;

use super::steps::explained;
use crate::{
    Client, EnqueueMany, Error, NewJob, Param,
    connection::transaction::{execute, query_json},
    types::{claimed::Claimed, validate},
};

/// Enqueues `jobs` as children of `parent`, in the transaction that stores their step. So it is safe to repeat.
pub async fn add_children(
    client: &Client,
    parent: &Claimed,
    name: &str,
    jobs: &[NewJob],
    longest_idle: Duration,
) -> Result<(), Error> {
    let begin =
        "select evenkeel._begin_children($1::bigint, $2::bigint, $3, $4::int, make_interval(secs => $5::float8))::text";
    let link = "select evenkeel._link_children($1::bigint, $2, $3::bigint[], $4::boolean[], $5::boolean)::text";
    let (id, claim) = (parent.id.to_string(), parent.claim.to_string());
    let (count, idle) = (jobs.len().to_string(), validate::seconds(longest_idle).to_string());

    // After an error the connection is closed, which rolls back.
    let mut borrowed = client.database().borrow().await?;
    execute(&mut borrowed, "begin isolation level read committed", &[]).await?;
    let params = [id.as_str(), &claim, name, &count, &idle].map(Param::from);
    let is_new = query_json(&mut borrowed, &client.sql(begin), &params).await;
    if is_new.map_err(|error| explained(parent.id, error))? {
        let children = enqueue(client, parent, jobs).detailed().on(&mut borrowed).await?;
        let ids = format!("{{{}}}", children.iter().map(|child| child.id()).format(","));
        let duplicates = format!("{{{}}}", children.iter().map(|child| child.is_duplicate()).format(","));
        let may_wait = jobs.iter().any(NewJob::may_wait_for_others).to_string();
        let params = [id.as_str(), name, &ids, &duplicates, &may_wait].map(Param::from);
        execute(&mut borrowed, &client.sql(link), &params).await?;
    }
    execute(&mut borrowed, "commit", &[]).await?;
    borrowed.settle(Ok(()))
}

fn enqueue<'a>(client: &'a Client, parent: &'a Claimed, jobs: &'a [NewJob]) -> EnqueueMany<'a> {
    client.enqueue_many(jobs.iter().map(move |job| job.clone().child_of(parent)))
}
