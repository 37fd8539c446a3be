//! What the tenants and the operator do, and when.

use std::time::{Duration, SystemTime};

use evenkeel::{Client, Job};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, sleep_until};

use crate::journal::{Entry, Journal};

pub(crate) const FLOODER: &str = "megacorp";
/// Its jobs take four times as long as the others'.
pub(crate) const LINGERER: &str = "glacier";
pub(crate) const SMALL_TENANTS: [&str; 4] = ["acme", "birch", "cobalt", "dune"];
pub(crate) const DECLARED_LIMIT: usize = 2;
pub(crate) const RAISED_LIMIT: usize = 8;
pub(crate) const FLOOD: usize = 5_000;
pub(crate) const LENGTH: Duration = Duration::from_secs(24);
const FLOOD_AT: Duration = Duration::from_secs(2);
const RAISE_AT: Duration = Duration::from_secs(7);
const LONG_JOBS_AT: Duration = Duration::from_secs(12);
const LONG_JOBS: usize = 500;
/// For this long, more jobs may run than there are slots.
pub(crate) const SCARCITY: Duration = LENGTH.saturating_sub(LONG_JOBS_AT);
/// Leaves the small tenants' last jobs time to finish.
const LAST_JOB_AT: Duration = Duration::from_secs(23);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "export", queue = "exports")]
pub(crate) struct Export {
    #[job(group)]
    pub(crate) tenant: String,
    pub(crate) takes: Duration,
    pub(crate) enqueued_at: SystemTime,
}

pub(crate) async fn play(client: &Client, journal: Journal) -> anyhow::Result<()> {
    let began = Instant::now();
    let flood = async {
        sleep_until(began + FLOOD_AT).await;
        enqueue(client, &journal, FLOODER, FLOOD).await?;

        sleep_until(began + RAISE_AT).await;
        raise_limit(client, &journal, FLOODER).await?;

        sleep_until(began + LONG_JOBS_AT).await;
        raise_limit(client, &journal, LINGERER).await?;
        enqueue(client, &journal, LINGERER, LONG_JOBS).await?;

        sleep_until(began + LENGTH).await;
        Ok(())
    };
    tokio::try_join!(trickle(client, &journal, LAST_JOB_AT), flood).map(drop)
}

/// The small tenants take turns to enqueue a job or two.
pub(crate) async fn trickle(client: &Client, journal: &Journal, length: Duration) -> anyhow::Result<()> {
    let began = Instant::now();
    for tenant in SMALL_TENANTS.iter().cycle().take_while(|_| began.elapsed() < length) {
        enqueue(client, journal, tenant, fastrand::usize(1..=DECLARED_LIMIT)).await?;
        sleep(Duration::from_millis(fastrand::u64(150..300))).await;
    }
    Ok(())
}

async fn raise_limit(client: &Client, journal: &Journal, tenant: &str) -> anyhow::Result<()> {
    // Written first, because handlers may start under the new limit before the call returns.
    journal.write(Entry::Raised { tenant: tenant.into(), limit: RAISED_LIMIT })?;
    Ok(client.queue(Export::KIND.queue()).group(tenant).set_concurrency(RAISED_LIMIT).await?)
}

async fn enqueue(client: &Client, journal: &Journal, tenant: &str, jobs: usize) -> anyhow::Result<()> {
    journal.write(Entry::Enqueued { tenant: tenant.into(), jobs })?;
    let exports = (0..jobs).map(|_| Export {
        tenant: tenant.into(),
        takes: Duration::from_millis(fastrand::u64(300..600)) * if tenant == LINGERER { 4 } else { 1 },
        enqueued_at: SystemTime::now(),
    });
    client.enqueue_many(exports).await?;
    Ok(())
}
