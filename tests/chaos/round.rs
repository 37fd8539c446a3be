//! One seed, from an empty database to a drained one.

use std::{
    cell::Cell,
    fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use evenkeel::{Client, Job};
use evenkeel_testing::Postgres;
use evenkeel_tests::{PATIENCE, monotonic};
use fastrand::Rng;
use futures::future::{join_all, try_join_all};
use tempfile::TempDir;
use tokio::{task::spawn_blocking, time::sleep};

use crate::chaos::{
    database::{create_records, first_column, settlements, starts, stored_jobs, workers_and_sessions},
    history::{History, Inflicted, LimitChange},
    host::Host,
    limits::Limits,
    protocol::{Bulk, Errand, METERED, MeteredBulk, Shape, Share},
    schedule::{Schedule, Step},
    workload::{Application, endless_job},
};

/// Together they have more slots than the limits let them use, but the small ones are often full.
const WORKERS: [Shape; 5] = [
    Shape { slots: 4, serves_rare: true, serves_trees: false, share: None },
    Shape { slots: 20, serves_rare: false, serves_trees: false, share: Some(Share { slots: 2, group_slots: 1 }) },
    Shape { slots: 28, serves_rare: true, serves_trees: false, share: None },
    Shape { slots: 36, serves_rare: false, serves_trees: false, share: Some(Share { slots: 3, group_slots: 1 }) },
    Shape { slots: 44, serves_rare: true, serves_trees: false, share: Some(Share { slots: 3, group_slots: 2 }) },
];
/// Without jobs, these are empty once rates have refilled and snoozes have ended.
const TRANSIENT_TABLES: [&str; 12] = [
    "_completion",
    "_sequence",
    "_note",
    "_snooze",
    "_bucket",
    "_account",
    "_mail",
    "_flow",
    "_waiter",
    "_holding",
    "_recheck",
    "_settlement",
];
pub(super) const UNFINISHED: &str = "from evenkeel.jobs where state in ('scheduled', 'suspended', 'ready', 'running')";

pub(crate) async fn run(seed: u64) -> History {
    let mut rng = Rng::with_seed(seed);
    let schedule = Schedule::new(&mut rng, WORKERS.len());
    let synchronous_commit = if seed.is_multiple_of(2) { "on" } else { "off" };
    let postgres = Arc::new(Postgres::builder().setting("synchronous_commit", synchronous_commit).start());
    let journals = TempDir::new().unwrap();

    let at_first = |limits| vec![LimitChange { limits, ..LimitChange::default() }];
    let limit_changes =
        [(METERED, at_first(Limits::declared())), (Errand::KIND.queue(), at_first(Limits::default()))].into();
    let history = Mutex::new(History { began_at: monotonic(), limit_changes, ..History::default() });
    let durable_url = format!("{}?options=-c%20synchronous_commit%3Don", postgres.url());
    let application = Application {
        history: &history,
        client: Client::connect(postgres.url()).await.unwrap(),
        producer: Client::connect(&durable_url).await.unwrap(),
    };
    application.producer.migrate().await.unwrap();
    create_records(&application.producer).await;
    application.set_limit(None, Some(1)).await;
    application.prepare_tenants().await;
    application.ration_batches().await;
    application.define_resources().await;
    application.set_schedules().await;
    let mut hosts = WORKERS.map(|worker| Host::start(&history, journals.path(), postgres.url(), worker));

    let is_stormy = Cell::new(true);
    let faults = storm(&schedule, &mut hosts, &postgres, &history, &is_stormy);
    tokio::join!(
        faults,
        application.keep_enqueueing(rng.fork(), || is_stormy.get()),
        application.keep_cancelling(rng.fork(), || is_stormy.get()),
        application.keep_changing_limits(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_for_tenants(rng.fork(), || is_stormy.get()),
        application.keep_changing_controls(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_uses(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_batches(rng.fork(), || is_stormy.get()),
        application.keep_changing_resources(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_unrepeatable_jobs(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_duplicates(rng.fork(), || is_stormy.get()),
        application.keep_enqueueing_duplicates(rng.fork(), || is_stormy.get()),
    );

    if let Err(standstill) = recover(&application).await {
        let standstill = standstill + &workers_and_sessions(&application.client).await;
        history.lock().unwrap().standstills.push((monotonic(), standstill));
    }
    join_all(hosts.iter_mut().map(Host::stop)).await;
    drop(hosts);

    let (stored, starts) = (stored_jobs(&application.client).await, starts(&application.client).await);
    let usage = application.client.usage().days().await.unwrap();
    let of_batches = usage.iter().filter(|day| [Bulk::KIND.name(), MeteredBulk::KIND.name()].contains(&day.kind()));
    let batch_time = of_batches.map(|day| day.slot_time()).sum();
    let settlements = settlements(&application.client).await;
    let mut history = History { stored, starts, settlements, usage, batch_time, ..history.into_inner().unwrap() };
    for process in 0..history.processes.len() {
        history.read_journal(process, &fs::read_to_string(journals.path().join(process.to_string())).unwrap());
    }
    history
}

/// Inflicts all of the schedule's faults, and then clears `is_stormy`.
pub(super) async fn storm(
    schedule: &Schedule,
    hosts: &mut [Host<'_>],
    postgres: &Arc<Postgres>,
    history: &Mutex<History>,
    is_stormy: &Cell<bool>,
) {
    let workers = hosts.iter_mut().zip(&schedule.workers).map(|(host, steps)| host.suffer(steps));
    tokio::join!(join_all(workers), crash(postgres, &schedule.database, history));
    is_stormy.set(false);
}

async fn crash(postgres: &Arc<Postgres>, steps: &[Step], history: &Mutex<History>) {
    for &Step { after, fault, lasts } in steps {
        sleep(after).await;
        let (from, postgres) = (monotonic(), Arc::clone(postgres));
        let outage = spawn_blocking(move || {
            postgres.crash();
            std::thread::sleep(lasts);
            postgres.restart();
        });
        outage.await.unwrap();
        history.lock().unwrap().faults.push(Inflicted { fault, process: None, from, until: monotonic() });
    }
}

/// The queues must drain. Then every slot must fill, since the others would hide a worker that is stuck
/// or has leaked a permit. In the end, the groups and keys must have left nothing behind.
async fn recover(application: &Application<'_>) -> Result<(), String> {
    let client = &application.client;
    let unfinished = format!("select count(*) {UNFINISHED}");
    application.raise_limits().await;
    application.upgrade_tenants().await;
    falls_to_zero(client, "late schedules", &Application::late_schedules()).await?;
    application.silence_schedules().await;
    falls_to_zero(client, "unfinished jobs", &unfinished).await?;

    let slots: usize = WORKERS.iter().map(|shape| shape.slots).sum();
    application.enqueue((0..slots + slots / 4).map(|_| endless_job()).collect()).await;
    let unused = format!("select {slots} - count(*) from evenkeel.jobs where state = 'running'");
    falls_to_zero(client, "unused slots", &unused).await?;

    for job in first_column(client, &format!("select id {UNFINISHED} order by id desc")).await {
        application.cancel(job).await;
    }
    falls_to_zero(client, "cancelled jobs that still run", &unfinished).await?;

    // Workers purge too, but seldom.
    let purge = async {
        loop {
            let _ = client.purge().await;
            sleep(Duration::from_millis(100)).await;
        }
    };
    let emptied = try_join_all(TRANSIENT_TABLES.map(async |table| {
        falls_to_zero(client, &format!("rows left in {table}"), &format!("select count(*) from evenkeel.{table}")).await
    }));
    tokio::select! {
        emptied = emptied => emptied.map(drop),
        never = purge => never,
    }
}

/// However slow the machine, only a count that stops falling is a failure.
pub(super) async fn falls_to_zero(client: &Client, what: &str, count: &str) -> Result<(), String> {
    let (mut lowest, mut since) = (i64::MAX, monotonic());
    while lowest > 0 {
        sleep(Duration::from_millis(100)).await;
        let now = first_column(client, count).await[0];
        if now < lowest {
            (lowest, since) = (now, monotonic());
        } else if monotonic() - since > PATIENCE {
            return Err(format!("{lowest} {what}, and no fewer for {PATIENCE:?} without faults"));
        }
    }
    Ok(())
}
