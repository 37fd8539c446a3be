//! Resources that let no job start.

use super::Finding;
use crate::{Client, Error, ResourceInfo, connection::transaction::query_json};

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let (mut faults, mut cursor) = (oversized_uses(client).await?, None);
    loop {
        let page = client.resources().after(cursor).await?;
        faults.extend(page.items().iter().filter_map(fault));
        cursor = page.cursor();
        if cursor.is_none() {
            return Ok(Finding::ok("resources", "No resource is undefined or paused.").unless(faults));
        }
    }
}

async fn oversized_uses(client: &Client) -> Result<Vec<Finding>, Error> {
    let sql = client.sql(include_str!("../../../sql/queries/oversized_uses.sql"));
    let uses: Vec<(String, String, u32, u32)> = query_json(&mut client.database(), &sql, &[]).await?;
    let faults = uses.into_iter().map(|(resource, key, cost, most)| {
        Finding::problem(
            "resources",
            format!("A job costs {cost} of the key {key:?} of the resource {resource:?}, which never has room for over {most}."),
            "Raise the limit, or the rate's burst, with `evenkeel resource set`. A burst is by default a tenth of a second's worth.",
        )
    });
    Ok(faults.collect())
}

fn fault(resource: &ResourceInfo) -> Option<Finding> {
    let name = resource.name();
    if !resource.is_defined() {
        return Some(Finding::problem(
            "resources",
            format!("Nobody has declared the resource {name:?} or given it a limit, so no job that uses it starts."),
            "Declare it on a worker, give it a limit with `evenkeel resource set`, or cancel the jobs if the name is a mistake.",
        ));
    }
    let summary = format!("The resource {name:?} is paused.");
    resource.is_paused().then(|| Finding::warning("resources", summary, "Resume it, unless the pause is still wanted."))
}
