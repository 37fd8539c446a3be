//! Handlers that hand their context to the test, and end when it says so.

use std::{future::pending, net::Ipv4Addr, ops::Deref, time::Duration};

use deadpool_postgres::Transaction;
use evenkeel::{Client, Context, Handler, JobId, Kind, Outcome, Worker, WorkerBuilder, async_trait, observe::JobInfo};
use evenkeel_testing::faults::Link;
pub(crate) use evenkeel_tests::HOUR;
use evenkeel_tests::{Fixture, eventually, http, within_patience};
use tokio::sync::{Mutex, mpsc, oneshot};

pub(crate) const PLAIN: Kind = Kind::new("staged").with_queue("main");

/// A fixture with a table `writes`, whose workers' handlers do as the test tells them.
pub(crate) struct Stage {
    fixture: Fixture,
    starts: mpsc::UnboundedSender<Run>,
    started: Mutex<mpsc::UnboundedReceiver<Run>>,
}

impl Deref for Stage {
    type Target = Fixture;

    fn deref(&self) -> &Fixture {
        &self.fixture
    }
}

impl Stage {
    pub(crate) async fn new() -> Self {
        Self::on(Fixture::new().await).await
    }

    pub(crate) async fn on(fixture: Fixture) -> Self {
        fixture.execute("create table evenkeel.writes (job_id bigint)").await;
        let (starts, started) = mpsc::unbounded_channel();
        Self { fixture, starts, started: started.into() }
    }

    pub(crate) fn handler(&self, kind: Kind) -> impl Handler + use<> {
        Puppet { kind, starts: self.starts.clone() }
    }

    pub(crate) fn worker(&self, kind: Kind) -> WorkerBuilder {
        self.worker_at(&self.url, kind)
    }

    pub(crate) fn worker_at(&self, url: &str, kind: Kind) -> WorkerBuilder {
        let client = Client::builder().url(url).schema(self.client.schema()).build().unwrap();
        let worker = Worker::builder(client).handler(self.handler(kind));
        worker.poll_interval(Duration::from_millis(50)).metrics_addr((Ipv4Addr::LOCALHOST, 0).into())
    }

    pub(crate) async fn start(&self, kind: Kind) -> Worker {
        self.worker(kind).start().await.unwrap()
    }

    /// Enqueues a job of the group `acme`.
    pub(crate) async fn enqueue(&self, kind: Kind) -> JobId {
        let sql = format!("select evenkeel.enqueue('{}', '{{\"n\": 7}}', '{}', 'acme')", kind.name(), kind.queue());
        self.value::<i64>(&sql).await.into()
    }

    pub(crate) async fn next_run(&self) -> Run {
        within_patience("a handler's start", self.started.lock().await.recv()).await.unwrap()
    }

    /// Enqueues a job, which must be the next to start.
    pub(crate) async fn run(&self, kind: Kind) -> Run {
        let id = self.enqueue(kind).await;
        let run = self.next_run().await;
        assert_eq!(run.ctx.id(), id, "another job started first");
        run
    }

    /// To the database, the worker behind `link` has died and its lease has run out. No other may have started.
    pub(crate) async fn vanish(&self, link: &Link) {
        link.silence();
        self.expire_leases().await;
    }

    pub(crate) async fn expire_leases(&self) {
        self.execute("update evenkeel._worker set lease = '0', expires_at = clock_timestamp()").await;
    }

    pub(crate) async fn write(&self, transaction: &Transaction<'_>, ctx: &Context) {
        transaction
            .batch_execute(&self.sql(&format!("insert into evenkeel.writes values ({})", ctx.id())))
            .await
            .unwrap();
    }

    pub(crate) async fn writes(&self) -> i64 {
        self.value("select count(*) from evenkeel.writes").await
    }

    /// Commits a write and the completion, with the output 7.
    pub(crate) async fn commit(&self, ctx: &Context) {
        let mut connection = self.connection().await;
        let transaction = connection.transaction().await.unwrap();
        self.write(&transaction, ctx).await;
        ctx.complete().output(&7).on(&transaction).await.unwrap();
        transaction.commit().await.unwrap();
    }
}

/// A handler that has started.
pub(crate) struct Run {
    pub(crate) ctx: Context,
    end: oneshot::Sender<Option<Outcome>>,
}

impl Run {
    pub(crate) fn returns(self, outcome: Outcome) -> JobId {
        self.end.send(Some(outcome)).unwrap();
        self.ctx.id()
    }

    pub(crate) fn panics(self) -> JobId {
        self.end.send(None).unwrap();
        self.ctx.id()
    }
}

struct Puppet {
    kind: Kind,
    starts: mpsc::UnboundedSender<Run>,
}

#[async_trait]
impl Handler for Puppet {
    fn kind(&self) -> Kind {
        self.kind
    }

    async fn handle(&self, ctx: Context) -> Outcome {
        let (end, told) = oneshot::channel();
        let _ = self.starts.send(Run { ctx, end });
        match told.await {
            Ok(outcome) => outcome.expect("told to panic"),
            Err(_) => pending().await,
        }
    }
}

pub(crate) fn errors(job: &JobInfo) -> Vec<&str> {
    job.failures().iter().map(|failure| failure.error()).collect()
}

/// How many attempts the worker's metrics count with this outcome, once they count every handler that has stopped.
pub(crate) async fn counted(worker: &Worker, outcome: &str) -> u64 {
    let is_decided = async || sum_of(worker, "evenkeel_attempts_total").await == handlers_stopped(worker).await;
    eventually("every attempt has an outcome", is_decided).await;
    sum_of(worker, &format!("outcome=\"{outcome}\"")).await
}

pub(crate) async fn handlers_stopped(worker: &Worker) -> u64 {
    sum_of(worker, "evenkeel_attempt_duration_seconds_count").await
}

/// The sum of the series whose lines have this text.
async fn sum_of(worker: &Worker, text: &str) -> u64 {
    let metrics = http::get(worker, "/metrics").await.body;
    let lines = metrics.lines().filter(|line| !line.starts_with('#') && line.contains(text));
    lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
}
