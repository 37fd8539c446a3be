//! Trees of jobs that step, sleep, and wait for signals and for each other, under the same faults as all other jobs.

use std::{
    cell::Cell,
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use evenkeel::Client;
use evenkeel_testing::Postgres;
use fastrand::Rng;
use futures::future::join_all;
use tempfile::TempDir;
use tokio::time::sleep;

use crate::chaos::{
    database::first_column,
    history::History,
    host::Host,
    protocol::{BRANCHES, Branch, Harvest, Shape},
    round::{UNFINISHED, falls_to_zero, storm},
    schedule::Schedule,
};

const WORKERS: [Shape; 3] = [Shape { slots: 6, serves_rare: false, serves_trees: true, share: None }; 3];

/// Each suspension and each start is noted in its own transaction, so a crash keeps both or neither.
const RECORDS: &str = "
    create table public.bookings (job_id bigint);
    create table public.suspensions (job_id bigint, waits jsonb);
    create table public.starts (job_id bigint, started_at timestamptz);
    create function public.note() returns trigger language plpgsql as $$ begin
        insert into public.suspensions select new.id, new.options -> 'waits' where tg_table_name = '_scheduled' and evenkeel._is_suspended(new.options);
        insert into public.starts select new.id, clock_timestamp() where tg_table_name = '_running';
        return null;
    end $$;
    create trigger note after insert on evenkeel._scheduled for each row execute function public.note();
    create trigger note after insert on evenkeel._running for each row execute function public.note()";

const ROOTS: &str = "select id from evenkeel.jobs where kind = 'branch' and parent_id is null";

/// Each with a query for the jobs that break it. A wake-up that is lost leaves its tree unfinished.
const PROMISES: [(&str, &str); 6] = [
    ("no wake-up is doubled", "select job_id from public.suspensions group by job_id, waits having count(*) > 1"),
    (
        "each child is enqueued once",
        "select c.parent_id from evenkeel.jobs c, evenkeel.steps s where s.job_id = c.parent_id and s.kind = 'children'
        group by c.parent_id, s.jobs having count(*) <> s.jobs",
    ),
    (
        "a step in a transaction writes once",
        "select job_id from (select job_id, 1 as n from public.bookings union all select job_id, -1 from evenkeel.steps where name = 'book') n
        group by job_id having sum(n) <> 0",
    ),
    (
        "no job starts before its prerequisite has ended",
        "select h.id from evenkeel.jobs h, evenkeel.jobs root, public.starts s
        where root.id = case when h.kind = 'harvest' then h.payload::text::bigint end and s.job_id = h.id and s.started_at < root.finished_at",
    ),
    (
        "no job goes on before its children have ended or its sleep is over",
        "select s.job_id from evenkeel.steps s left join evenkeel.jobs c on c.parent_id = s.job_id and s.kind = 'children'
        where s.ended_at < case s.kind when 'sleep' then s.until else c.finished_at end",
    ),
    (
        "a tree succeeds unless it is cancelled",
        "select id from evenkeel.jobs where kind in ('branch', 'harvest') and state <> case when payload::jsonb @> '{\"is_doomed\": true}' then 'cancelled' else 'succeeded' end",
    ),
];

pub(crate) async fn judge_trees(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let schedule = Schedule::new(&mut rng, WORKERS.len());
    let synchronous_commit = if seed.is_multiple_of(2) { "on" } else { "off" };
    let postgres = Arc::new(Postgres::builder().setting("synchronous_commit", synchronous_commit).start());
    let client = Client::connect(&format!("{}?options=-c%20synchronous_commit%3Don", postgres.url())).await.unwrap();
    client.migrate().await.unwrap();
    client.pool().get().await.unwrap().batch_execute(RECORDS).await.unwrap();

    let (journals, history) = (TempDir::new().unwrap(), Mutex::new(History::default()));
    let mut hosts = WORKERS.map(|worker| Host::start(&history, journals.path(), postgres.url(), worker));
    let is_stormy = Cell::new(true);
    let faults = storm(&schedule, &mut hosts, &postgres, &history, &is_stormy);
    tokio::join!(faults, keep_planting(&client, rng, || is_stormy.get()));

    // Some calls have failed, and a repeated one changes nothing.
    for is_doomed in [false, true] {
        for root in first_column(&client, &format!("{ROOTS} and payload ->> 'is_doomed' = '{is_doomed}'")).await {
            evenkeel_tests::eventually("an answer", async || decide(&client, root, is_doomed).await).await;
        }
    }
    let drained =
        falls_to_zero(&client, "unfinished jobs", &format!("select count(*) {UNFINISHED} and queue = 'trees'")).await;
    assert_eq!(drained, Ok(()), "seed {seed}");
    assert_eq!(falls_to_zero(&client, "errands", "select count(*) from evenkeel._errand").await, Ok(()), "seed {seed}");
    join_all(hosts.iter_mut().map(Host::stop)).await;
    drop(hosts);

    let mut history = history.into_inner().unwrap();
    for process in 0..history.processes.len() {
        history.read_journal(process, &fs::read_to_string(journals.path().join(process.to_string())).unwrap());
    }
    assert_eq!(history.standstills, [], "seed {seed}");
    for (promise, broken_by) in PROMISES {
        assert_eq!(first_column(&client, broken_by).await, [0; 0], "seed {seed}: {promise}");
    }
    let stored = |column| format!("select {column} from evenkeel._step where name = 'plan' order by job_id");
    let (jobs, claims) =
        (first_column(&client, &stored("job_id")).await, first_column(&client, &stored("claim")).await);
    for &(job, claim) in &history.step_works {
        let is_late = jobs.binary_search(&job).is_ok_and(|place| claim > claims[place]);
        assert!(!is_late, "seed {seed}: the stored step of job {job} ran again under claim {claim}");
    }
    assert!(jobs.len() > BRANCHES, "seed {seed}: no tree has grown");
    println!(
        "seed {seed}: {} jobs in trees, whose first step ran {} times, and {} faults",
        jobs.len(),
        history.step_works.len(),
        history.faults.len()
    );
}

async fn keep_planting(client: &Client, mut rng: Rng, goes_on: impl Fn() -> bool) {
    while goes_on() {
        let is_doomed = rng.u8(..4) == 0;
        let root = client.enqueue(&Branch { depth: 2, is_doomed }).await;
        if let Ok(root) = root {
            let _ = client.enqueue(&Harvest(root)).after_finished([root]).await;
        }
        sleep(Duration::from_millis(rng.u64(..500))).await;
        if let Ok(root) = root {
            decide(client, root.into(), is_doomed).await;
        }
    }
}

/// Cancels the tree or lets it end, and returns whether the database answered.
async fn decide(client: &Client, root: i64, is_doomed: bool) -> bool {
    let job = client.job(root);
    if is_doomed { job.cancel().await.is_ok() } else { job.signal("go", &()).await.is_ok() }
}
