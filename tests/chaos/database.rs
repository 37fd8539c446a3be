//! What the suite reads from the database. Claim tokens are in no view, so those come from private tables.

use std::{
    collections::BTreeMap,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use evenkeel::Client;
use evenkeel_tests::{monotonic, within_patience};
use tokio_postgres::Row;

use crate::history::{Start, StoredFailure, StoredJob};

/// Keeps every start, in the transaction of its claim.
const RECORD_STARTS: &str = "
    create table public.starts (job bigint, claim bigint, queue text, group_key text, started_at timestamptz);
    create function public.record_start() returns trigger language plpgsql as $$ begin
        insert into public.starts values (new.id, new.claim, new.queue, nullif(new.group_key, ''), new.started_at);
        return null;
    end $$;
    create trigger record_start after insert on evenkeel._running for each row execute function public.record_start()";

pub(crate) async fn record_starts(client: &Client) {
    client.pool().get().await.unwrap().batch_execute(RECORD_STARTS).await.unwrap();
}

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

pub(crate) async fn starts(client: &Client) -> Vec<Start> {
    let rows =
        query(client, "select job, claim, queue, group_key, started_at from public.starts order by started_at").await;
    let start = |row: &Row| Start {
        job: row.get(0),
        claim: row.get(1),
        queue: row.get(2),
        group: row.get(3),
        at: on_our_clock(row.get(4)),
    };
    rows.iter().map(start).collect()
}

pub(crate) async fn stored_jobs(client: &Client) -> BTreeMap<i64, StoredJob> {
    let all = "
        select id, state, attempt, output::text::bigint, coalesce(group_key, '') || '/' || (payload ->> 2), finished_at
        from evenkeel.jobs";
    let mut jobs = BTreeMap::new();
    for row in query(client, all).await {
        let job = StoredJob {
            state: row.get(1),
            attempt: row.get::<_, i32>(2).cast_unsigned(),
            output: row.get(3),
            sequence: row.get(4),
            finished_at: row.get::<_, Option<_>>(5).map(on_our_clock),
            failures: Vec::new(),
        };
        jobs.insert(row.get(0), job);
    }

    let failures = "
        select job_id, claim, attempt, error like '%stopped renewing its lease%', failed_at
        from evenkeel._failure order by claim";
    for row in query(client, failures).await {
        let failure = StoredFailure {
            claim: row.get(1),
            attempt: row.get::<_, i32>(2).cast_unsigned(),
            is_rescue: row.get(3),
            at: on_our_clock(row.get(4)),
        };
        jobs.entry(row.get(0)).and_modify(|job: &mut StoredJob| job.failures.push(failure));
    }
    jobs
}

/// The database runs on this machine, so its clock and the monotonic one differ by a constant.
fn on_our_clock(time: SystemTime) -> Duration {
    // A thread that is held up between the two readings gets too early a time.
    static ZERO: LazyLock<SystemTime> =
        LazyLock::new(|| (0..10).map(|_| SystemTime::now() - monotonic()).max().unwrap());
    time.duration_since(*ZERO).unwrap()
}
