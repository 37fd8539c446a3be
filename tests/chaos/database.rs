//! What the suite reads from the database. Claim tokens are in no view, so those come from private tables.

use std::{
    collections::BTreeMap,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use evenkeel::Client;
use evenkeel_tests::{monotonic, within_patience};
use tokio_postgres::Row;

use crate::chaos::history::{Hold, Settlement, Start, StoredFailure, StoredJob};

/// Handlers write to the first table. Triggers keep every arrival of a unique job, every settlement and its reading, and
/// every start, in the transaction that makes it.
const RECORDS: &str = "
    create table public.writes (job bigint, claim bigint);

    create table public.arrivals (job bigint, arrived_at timestamptz);
    create function public.record_arrival() returns trigger language plpgsql as $$ begin
        insert into public.arrivals values (new.id, clock_timestamp());
        return null;
    end $$;
    create trigger record_arrival after insert on evenkeel._ready
        for each row when (new.options ? 'unique_key') execute function public.record_arrival();
    create trigger record_arrival after insert on evenkeel._scheduled
        for each row when (new.options ? 'unique_key') execute function public.record_arrival();

    create table public.settlements (job bigint, claim bigint, cost int, made_at timestamptz, made_in xid);
    create function public.record_settlement() returns trigger language plpgsql as $$ begin
        insert into public.settlements
        select r.id, r.claim, new.settled, clock_timestamp(), pg_current_xact_id()::xid from evenkeel._running r where r.id = new.job_id;
        return null;
    end $$;
    create trigger record_settlement after update of settled on evenkeel._holding
        for each row when (old.cost = new.cost) execute function public.record_settlement();

    create table public.readings (made_in xid, read_at timestamptz);
    create function public.record_reading() returns trigger language plpgsql as $$ begin
        insert into public.readings values (old.xmin, clock_timestamp());
        return null;
    end $$;
    create trigger record_reading after delete on evenkeel._settlement for each row execute function public.record_reading();

    create table public.starts (job bigint, claim bigint, queue text, group_key text, started_at timestamptz);
    create function public.record_start() returns trigger language plpgsql as $$ begin
        insert into public.starts values (new.id, new.claim, new.queue, nullif(new.group_key, ''), new.started_at);
        return null;
    end $$;
    create trigger record_start after insert on evenkeel._running for each row execute function public.record_start()";

pub(crate) async fn create_records(client: &Client) {
    client.pool().get().await.unwrap().batch_execute(RECORDS).await.unwrap();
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

/// What tells most about a standstill.
pub(crate) async fn workers_and_sessions(client: &Client) -> String {
    let lines = "
        select to_json(w)::text from evenkeel.workers w
        union all
        select concat_ws(' ', state, 'for', now() - xact_start, wait_event, left(query, 60)) from pg_stat_activity
        where state <> 'idle' and pid <> pg_backend_pid()";
    query(client, lines).await.iter().map(|row| "\n  ".to_owned() + row.get(0)).collect()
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

pub(crate) async fn settlements(client: &Client) -> Vec<Settlement> {
    let all = "
        select job, claim, cost, min(read_at) from public.settlements join public.readings using (made_in)
        group by job, claim, cost, made_at order by made_at";
    let settlement = |row: &Row| Settlement {
        job: row.get(0),
        claim: row.get(1),
        cost: row.get::<_, i32>(2).cast_unsigned(),
        read_at: on_our_clock(row.get(3)),
    };
    query(client, all).await.iter().map(settlement).collect()
}

pub(crate) async fn stored_jobs(client: &Client) -> BTreeMap<i64, StoredJob> {
    let all = "
        select id, state::text, attempt, output::text::bigint, group_key || '/' || (options ->> 'sequence_key'), finished_at,
            nullif(group_key, ''), created_at, options ->> 'unique_key', (select min(arrived_at) from public.arrivals where job = id),
            (options ->> 'tick_us')::bigint, kind = 'once',
            case when kind = 'booked' then array(select w.claim from public.writes w where job = id) end,
            coalesce(options ->> 'uses', '[]')
        from evenkeel._job";
    let mut jobs = BTreeMap::new();
    for row in query(client, all).await {
        let hold = Hold::ALL.into_iter().find(|hold| row.get::<_, Option<String>>(8) == Some(format!("{hold:?}")));
        let job = StoredJob {
            state: row.get(1),
            attempt: row.get::<_, i32>(2).cast_unsigned(),
            output: row.get(3),
            sequence: row.get(4),
            finished_at: row.get::<_, Option<_>>(5).map(on_our_clock),
            group: row.get(6),
            created_at: on_our_clock(row.get(7)),
            unique: hold.map(|hold| (hold, on_our_clock(row.get(9)))),
            tick: row.get::<_, Option<i64>>(10).map(|micros| Duration::from_micros(micros.cast_unsigned())),
            runs_at_most_once: row.get(11),
            writes: row.get(12),
            uses: serde_json::from_str(row.get(13)).unwrap(),
            failures: Vec::new(),
        };
        jobs.insert(row.get(0), job);
    }

    let failures = "
        select job_id, claim, attempt, error like '%stopped renewing its lease%', failed_at,
            (error like 'in a batch of %') is true
        from evenkeel._failure order by claim";
    for row in query(client, failures).await {
        let failure = StoredFailure {
            claim: row.get(1),
            attempt: row.get::<_, i32>(2).cast_unsigned(),
            is_rescue: row.get(3),
            is_of_batch: row.get(5),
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
