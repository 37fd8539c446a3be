//! Subscribers that run, and get no messages.

use super::Finding;
use crate::{Client, Error, connection::transaction::query_json};

const UNSUBSCRIBED: &str = "select coalesce(json_agg(distinct jsonb_build_array(s.topic, s.kind, s.queue)), '[]')::text
    from evenkeel._declarer d join evenkeel._worker w on w.id = d.worker_id,
        jsonb_populate_recordset(null::evenkeel._subscription, d.subscriptions) s
    where evenkeel._holds_lease(w, now()) and not exists (
        select from evenkeel._subscription stored where evenkeel._is_same_subscriber(stored, s) and stored.queue = s.queue)";

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let unsubscribed: Vec<[String; 3]> = query_json(&mut client.database(), &client.sql(UNSUBSCRIBED), &[]).await?;
    let faults = unsubscribed.into_iter().map(|[topic, kind, queue]| {
        Finding::warning(
            "topics",
            format!("A live worker serves the kind {kind:?} in the queue {queue:?}, which gets no messages of {topic:?}."),
            "That is right while a deploy moves or removes the subscriber. If another of this kind has taken its place, give one of \
             them another kind. Then start its worker again.",
        )
    });
    Ok(Finding::ok("topics", "Every subscriber that a live worker serves gets its messages.").unless(faults))
}
