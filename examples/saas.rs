//! A small service with free and paying tenants, which makes their exports and delivers their webhooks.
//!
//! It works through a few seconds of jobs in a schema that it then drops, and prints what each tenant got.
//! Without `DATABASE_URL` it starts a private PostgreSQL.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use evenkeel::{Client, Job, JobId, JobState, Outcome, Queue, Rate, Shared, Tier, Worker, handler};
use evenkeel_testing::TestDatabase;
use serde::{Deserialize, Serialize};

const RETRY_AFTER: Duration = Duration::from_millis(500);
const EVENTS: [&str; 3] = ["placed", "paid", "shipped"];

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", queue = "exports")]
struct Export {
    #[job(group)]
    tenant: String,
}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "webhook", queue = "webhooks")]
struct Webhook {
    #[job(group)]
    tenant: String,
    /// The events of one order arrive one at a time, and in order.
    #[job(sequence)]
    order: u32,
    event: String,
}

/// What the world outside has seen of one tenant.
#[derive(Debug, Clone, Default)]
struct Seen {
    exporting: usize,
    most_at_once: usize,
    exports: Vec<Instant>,
    refused_at: Option<Instant>,
    events: Vec<(String, Instant)>,
}

#[derive(Clone, Default)]
struct World(Arc<Mutex<BTreeMap<String, Seen>>>);

impl World {
    fn with<T>(&self, tenant: &str, change: impl FnOnce(&mut Seen) -> T) -> T {
        change(self.0.lock().unwrap().entry(tenant.to_owned()).or_default())
    }
}

#[handler]
async fn export(Export { tenant }: Export, Shared(world): Shared<World>) {
    world.with(&tenant, |seen| {
        seen.exporting += 1;
        seen.most_at_once = seen.most_at_once.max(seen.exporting);
    });
    tokio::time::sleep(Duration::from_millis(150)).await;
    world.with(&tenant, |seen| {
        seen.exporting -= 1;
        seen.exports.push(Instant::now());
    });
}

#[handler]
async fn deliver(Webhook { tenant, event, .. }: Webhook, Shared(world): Shared<World>) -> Outcome {
    world.with(&tenant, |seen| {
        // This endpoint answers its first request with a 429. All the tenant's webhooks then wait, on every worker.
        if tenant == "birch" && seen.refused_at.is_none() {
            seen.refused_at = Some(Instant::now());
            return Outcome::snooze_group(RETRY_AFTER);
        }
        seen.events.push((event, Instant::now()));
        Outcome::success()
    })
}

async fn start_worker(client: &Client, world: &World) -> Result<Worker, evenkeel::Error> {
    // The warehouse bears four exports at once. Paying tenants may run more of them, and get more turns.
    let exports = Queue::new("exports")
        .concurrency(4)
        .group_concurrency(1)
        .group_rate(Rate::per_second(4))
        .tier(Tier::new("pro").concurrency(3).rate(Rate::UNLIMITED).weight(3));
    // However slow the endpoints are, they leave half of this worker's slots to the exports.
    let webhooks = Queue::new("webhooks").slots(4).rate(Rate::per_second(50));
    Worker::builder(client.clone()).slots(8).queue(exports).queue(webhooks).share(world.clone()).start().await
}

async fn enqueue_for(client: &Client, tenant: &str, exports: usize) -> Result<Vec<JobId>, evenkeel::Error> {
    let mut ids = client.enqueue_many((0..exports).map(|_| Export { tenant: tenant.into() })).await?;
    let webhooks = EVENTS.map(|event| Webhook { tenant: tenant.into(), order: 7, event: event.into() });
    ids.extend(client.enqueue_many(webhooks).await?);
    Ok(ids)
}

async fn await_success(client: &Client, ids: Vec<JobId>) -> Result<(), evenkeel::Error> {
    for id in ids {
        while client.job(id).get().await?.is_some_and(|job| job.state() != JobState::Succeeded) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
    Ok(())
}

async fn serve() -> anyhow::Result<BTreeMap<String, Seen>> {
    let database = TestDatabase::new().await;
    let client = Client::builder().url(database.url()).schema(database.schema()).connect().await?;
    client.migrate().await?;

    // A tier changes in the transaction that records the payment.
    let mut connection = client.pool().get().await?;
    let payment = connection.transaction().await?;
    client.assign_tier("acme", "pro").on(&payment).await?;
    payment.commit().await?;

    // This tenant's invoice is overdue. Its exports are taken, and wait.
    let overdue = client.queue("exports").group("cobalt");
    overdue.pause().await?;
    let held = enqueue_for(&client, "cobalt", 2).await?;

    let world = World::default();
    let others = [enqueue_for(&client, "acme", 12).await?, enqueue_for(&client, "birch", 5).await?].concat();
    let worker = start_worker(&client, &world).await?;
    await_success(&client, others).await?;

    overdue.resume().await?;
    await_success(&client, held).await?;
    worker.shutdown().await?;
    Ok(world.0.lock().unwrap().clone())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let tenants = serve().await?;
    let began_at = tenants.values().filter_map(|seen| seen.events.first()).map(|&(_, at)| at).min();
    let after = |at: Instant| at.duration_since(began_at.unwrap_or(at)).as_secs_f64();
    for (tenant, seen) in &tenants {
        let (exports, most) = (seen.exports.len(), seen.most_at_once);
        let last = seen.exports.last().copied().map_or(0.0, after);
        println!("{tenant}: {exports} exports, up to {most} at once, done after {last:.1} s");
        if let Some(at) = seen.refused_at {
            println!("  {:.1} s  its endpoint answered 429, Retry-After {RETRY_AFTER:?}", after(at));
        }
        for (event, at) in &seen.events {
            println!("  {:.1} s  webhook: order {event}", after(*at));
        }
    }
    Ok(())
}

#[tokio::test]
async fn each_tenant_gets_what_its_tier_and_its_standing_allow() {
    let tenants = tokio::time::timeout(Duration::from_secs(120), serve()).await.unwrap().unwrap();
    let [acme, birch, cobalt] = ["acme", "birch", "cobalt"].map(|tenant| &tenants[tenant]);
    assert_eq!([acme, birch, cobalt].map(|seen| seen.exports.len()), [12, 5, 2]);
    assert_eq!([acme, birch, cobalt].map(|seen| seen.most_at_once), [3, 1, 1]);
    assert!(tenants.values().all(|seen| seen.events.iter().map(|(event, _)| event.as_str()).eq(EVENTS)));
    assert!(birch.events[0].1 >= birch.refused_at.unwrap() + RETRY_AFTER);
    assert!(cobalt.exports.first() > acme.exports.last().max(birch.exports.last()));
}
