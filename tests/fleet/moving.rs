//! The manual's steps for moving a tenant to another database.

use std::{collections::BTreeMap, time::Duration};

use evenkeel::{Client, Context, Job, JobState, Schedule, Shared, Timing, Worker, observe::LimitSource};
use evenkeel_tests::{Fixture, QUEUE, eventually};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, RwLock};

const TENANT: &str = "acme";

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "entry", queue = "main")]
struct Entry {
    #[job(group)]
    tenant: String,
    #[job(sequence)]
    account: String,
    number: u32,
}

impl Entry {
    fn new(account: &str, number: u32) -> Self {
        Self { tenant: TENANT.to_owned(), account: account.to_owned(), number }
    }
}

#[derive(Default)]
struct Books {
    running: u32,
    peak: u32,
    /// The number and the installation of each entry, by account.
    entries: BTreeMap<String, Vec<(u32, String)>>,
}

async fn post(entry: Entry, ctx: Context, Shared(books): Shared<&'static Mutex<Books>>) {
    let mut open = books.lock().await;
    open.running += 1;
    open.peak = open.peak.max(open.running);
    open.entries.entry(entry.account).or_default().push((entry.number, ctx.client().name().to_owned()));
    drop(open);
    tokio::time::sleep(Duration::from_millis(15)).await;
    books.lock().await.running -= 1;
}

fn interest() -> Schedule {
    Schedule::new("interest", Timing::every(Duration::from_secs(1)).unwrap(), Entry::new("interest", 0))
}

async fn is_drained(source: &Client) -> bool {
    let unfinished = JobState::ALL
        .iter()
        .filter(|state| !state.is_finished())
        .fold(source.jobs().group(TENANT), |jobs, &state| jobs.state(state));
    unfinished.count().up_to(1).await.unwrap().get() == 0
}

#[tokio::test]
async fn a_tenant_that_moves_while_it_enqueues_keeps_its_order_and_its_limit() {
    let fixtures = (Fixture::new().await, Fixture::new().await);
    let (source, target) = (&fixtures.0.client, &fixtures.1.client);
    source.queue(QUEUE).group(TENANT).set_concurrency(2).await.unwrap();
    source.set_schedule(interest()).await.unwrap();
    let books: &'static Mutex<Books> = Box::leak(Box::default());
    let worker = Worker::builder(source.clone()).also(target.clone()).handler(post).share(books).start().await.unwrap();

    let (home, accounts) = (RwLock::new(source), ["a", "b", "c", "d"]);
    let produce = async {
        for number in 0..60 {
            for account in accounts {
                let home = home.read().await;
                home.enqueue(&Entry::new(account, number)).await.unwrap();
            }
            // The rest comes only after the switch, however the two are scheduled.
            if number == 30 {
                eventually("the switch", async || home.read().await.name() == target.name()).await;
            }
        }
    };
    let relocate = async {
        eventually("a backlog", async || source.jobs().count().await.unwrap().get() >= 80).await;
        target.group(TENANT).hold("moving").await.unwrap();
        let limit = source.queue(QUEUE).group(TENANT).get().await.unwrap().concurrency();
        assert_eq!(limit.source(), LimitSource::Group);
        target.queue(QUEUE).group(TENANT).set_concurrency(limit.get()).await.unwrap();
        *home.write().await = target;
        eventually("the source is drained", async || is_drained(source).await).await;
        assert!(source.schedule("interest").group(TENANT).remove().await.unwrap());
        target.set_schedule(interest()).await.unwrap();
        eventually("its last tick has run", async || is_drained(source).await).await;
        target.group(TENANT).release("moving").await.unwrap();
    };
    tokio::join!(produce, relocate);
    let has_ticked =
        |books: &Books| books.entries.get("interest").is_some_and(|all| all.iter().any(|(_, at)| at == target.name()));
    eventually("the target catches up", async || is_drained(target).await && has_ticked(&*books.lock().await)).await;
    worker.shutdown().await.unwrap();

    let books = books.lock().await;
    assert_eq!(books.peak, 2);
    for entries in accounts.map(|account| &books.entries[account]) {
        assert!(entries.iter().map(|(number, _)| *number).eq(0..60), "{entries:?}");
        assert_eq!([&entries[0].1, &entries[59].1], [source.name(), target.name()]);
    }
}
