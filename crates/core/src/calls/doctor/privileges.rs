//! Whether a role that should only read can use the owner's rights.

use super::Finding;
use crate::{Client, Error, connection::transaction::query_json};

pub(super) async fn check(client: &Client) -> Result<Finding, Error> {
    let sql = client.sql("select to_json(array(select f::regproc from evenkeel._exposed_functions() f))::text");
    let exposed: Vec<String> = query_json(&mut client.database(), &sql, &[]).await?;
    Ok(if exposed.is_empty() {
        Finding::ok("privileges", "Only roles with a grant can enqueue.")
    } else {
        Finding::problem(
            "privileges",
            format!("Any role that may use the schema can enqueue, because all may call {}.", exposed.join(", ")),
            "A restore without privileges does this. Migrate as the schema's owner, which mends it.",
        )
    })
}
