//! Whether vacuum runs, and whether it keeps up.

use serde::Deserialize;

use super::Finding;
use crate::{Client, Error, connection::transaction::query_json};

const MANY_DEAD_ROWS: u64 = 100_000;
const MEGABYTE: u64 = 1_000_000;
const LARGE_INDEXES: u64 = 100 * MEGABYTE;
/// More than the entries of a row with the longest names and keys need.
const INDEX_BYTES_OF_A_ROW: u64 = 4000;

#[derive(Deserialize)]
struct Table {
    name: String,
    live_rows: u64,
    dead_rows: u64,
    index_bytes: u64,
    is_vacuumed: bool,
}

pub(super) async fn check(client: &Client) -> Result<Vec<Finding>, Error> {
    let sql = include_str!("../../../sql/queries/table_health.sql");
    let (is_on, tables): (bool, Vec<Table>) =
        query_json(&mut client.database(), sql, &[client.schema().into()]).await?;
    let off = (!is_on).then(|| {
        let advice = "Turn on `autovacuum` and `track_counts`: every job leaves dead rows behind.";
        Finding::problem("autovacuum", "Autovacuum is off for the whole server.", advice)
    });
    let unvacuumed = off.into_iter().chain(tables.iter().filter_map(Table::unvacuumed));
    let mut findings = Finding::ok("autovacuum", "Autovacuum is on for every table.").unless(unvacuumed);
    findings
        .extend(Finding::ok("bloat", "No table or index is bloated.").unless(tables.iter().filter_map(Table::bloat)));
    Ok(findings)
}

impl Table {
    fn unvacuumed(&self) -> Option<Finding> {
        let advice = format!("Run `alter table {} reset (autovacuum_enabled)`.", self.name);
        (!self.is_vacuumed)
            .then(|| Finding::problem("autovacuum", format!("Autovacuum is off for {}.", self.name), advice))
    }

    fn bloat(&self) -> Option<Finding> {
        let Self { name, live_rows, dead_rows, index_bytes, .. } = self;
        let (summary, advice) = if *dead_rows > MANY_DEAD_ROWS.max(*live_rows) {
            (
                format!("{name} has about {dead_rows} dead rows, and {live_rows} live ones."),
                format!("If that lasts for minutes, end any old snapshot, and then run `vacuum {name}`."),
            )
        } else if *index_bytes > LARGE_INDEXES.max((live_rows + dead_rows).saturating_mul(INDEX_BYTES_OF_A_ROW)) {
            (
                format!("The indexes of {name} take {} MB for about {live_rows} rows.", index_bytes / MEGABYTE),
                format!("They keep the size of the largest backlog. `reindex table concurrently {name}` shrinks them."),
            )
        } else {
            return None;
        };
        Some(Finding::warning("bloat", summary, advice))
    }
}
