//! What the suite reads from the database. Claim tokens are in no view, so those come from private tables.

use std::{collections::BTreeMap, time::Duration};

use evenkeel::Client;
use evenkeel_tests::{monotonic, within_patience};
use tokio_postgres::Row;

use crate::history::{StoredFailure, StoredJob};

/// Waits out a crash.
async fn query(client: &Client, sql: &str) -> Vec<Row> {
    within_patience(sql, async {
        loop {
            if let Ok(connection) = client.pool().get().await
                && let Ok(rows) = connection.query_typed(sql, &[]).await
            {
                return rows;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await
}

pub(crate) async fn first_column(client: &Client, sql: &str) -> Vec<i64> {
    query(client, sql).await.iter().map(|row| row.get(0)).collect()
}

/// No claim so far has a larger token.
pub(crate) async fn last_claim(client: &Client) -> i64 {
    first_column(client, "select last_value from evenkeel._claim_token").await[0]
}

pub(crate) async fn stored_jobs(client: &Client) -> BTreeMap<i64, StoredJob> {
    let mut jobs = BTreeMap::new();
    for row in query(client, "select id, state, attempt, output::text::bigint from evenkeel.jobs").await {
        let attempt = row.get::<_, i32>(2).cast_unsigned();
        jobs.insert(row.get(0), StoredJob { state: row.get(1), attempt, output: row.get(3), failures: Vec::new() });
    }

    let failures = "
        select job_id, claim, attempt, error like '%stopped renewing its lease%', date_part('epoch', now() - failed_at)
        from evenkeel._failure order by claim";
    let asked_at = monotonic();
    for row in query(client, failures).await {
        let failure = StoredFailure {
            claim: row.get(1),
            attempt: row.get::<_, i32>(2).cast_unsigned(),
            is_rescue: row.get(3),
            at: asked_at.saturating_sub(Duration::try_from_secs_f64(row.get(4)).unwrap_or_default()),
        };
        jobs.entry(row.get(0)).and_modify(|job: &mut StoredJob| job.failures.push(failure));
    }
    jobs
}
