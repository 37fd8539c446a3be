//! Resources that let no job start.

use super::Finding;
use crate::{Client, Error, ResourceInfo};

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let (mut faults, mut cursor) = (Vec::new(), None);
    loop {
        let page = client.resources().after(cursor).await?;
        faults.extend(page.items().iter().filter_map(fault));
        cursor = page.cursor();
        if cursor.is_none() {
            return Ok(Finding::ok("resources", "No resource is undefined or paused.").unless(faults));
        }
    }
}

fn fault(resource: &ResourceInfo) -> Option<Finding> {
    let name = resource.name();
    if !resource.is_defined() {
        return Some(Finding::problem(
            "resources",
            format!("Jobs use the resource {name:?}, which nobody has declared or set. No more of them start."),
            "Declare it on a worker, give it a limit with `evenkeel resource set`, or cancel the jobs if the name is a mistake.",
        ));
    }
    let summary = format!("The resource {name:?} is paused.");
    resource.is_paused().then(|| Finding::warning("resources", summary, "Resume it, unless the pause is still wanted."))
}
