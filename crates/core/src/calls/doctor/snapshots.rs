//! Whoever keeps vacuum from removing dead rows, which claims must then read past.

use std::time::Duration;

use serde::Deserialize;

use super::Finding;
use crate::{Client, Error, connection::transaction::query_json, types::validate};

#[derive(Deserialize)]
struct Holder {
    sort: Sort,
    name: String,
    role: Option<String>,
    application: Option<String>,
    state: Option<String>,
    /// Unknown of a slot, and hidden of another role's session.
    seconds: Option<u64>,
    transactions: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Session,
    Standby,
    Prepared,
    Slot,
}

pub(super) async fn check(client: &Client, age: Duration) -> Result<Vec<Finding>, Error> {
    let (sql, seconds) = (include_str!("../../../sql/queries/old_snapshots.sql"), validate::seconds(age).to_string());
    let holders: Vec<Holder> = query_json(&mut client.database(), sql, &[seconds.as_str().into()]).await?;
    Ok(Finding::ok("snapshots", "No old snapshot holds back vacuum.").unless(holders.iter().map(Holder::finding)))
}

impl Holder {
    fn finding(&self) -> Finding {
        let (name, literal) = (&self.name, self.name.replace('\'', "''"));
        let (who, advice) = match self.sort {
            Sort::Session => (
                format!("The session with pid {name}"),
                format!("Have it commit, or end it with `select pg_terminate_backend({name})`."),
            ),
            Sort::Standby => (
                format!("The standby served by pid {name}"),
                "End the long query on that standby, or turn off its `hot_standby_feedback`.".to_owned(),
            ),
            Sort::Prepared => (
                format!("The prepared transaction {name:?}"),
                format!("Settle it with `commit prepared '{literal}'` or `rollback prepared '{literal}'`."),
            ),
            Sort::Slot => (
                format!("The replication slot {name:?}"),
                format!("Let its standby catch up. If that is gone: `select pg_drop_replication_slot('{literal}')`."),
            ),
        };
        let details: String = [("role", &self.role), ("application", &self.application), ("state", &self.state)]
            .into_iter()
            .filter_map(|(what, value)| Some(format!(", {what} {:?}", value.as_ref()?)))
            .collect();
        let time = self.seconds.map(|seconds| evenkeel_duration::exact(Duration::from_secs(seconds)));
        let time = time.map(|time| format!("{time} and ")).unwrap_or_default();
        let summary =
            format!("Vacuum is held back by {time}{} transactions. {who}{details} holds it.", self.transactions);
        Finding::warning("snapshots", summary, format!("Claims get slower for as long as it does. {advice}"))
    }
}
