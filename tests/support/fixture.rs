use evenkeel::{Client, JobId, JobState, observe::JobInfo};
use evenkeel_testing::TestDatabase;
use tempfile::TempDir;
use tokio_postgres::types::FromSqlOwned;

use crate::{Journal, NodeSpec, eventually};

/// A migrated schema of its own, and an empty journal.
pub struct Fixture {
    /// A client on the schema.
    pub client: Client,
    /// What this fixture's handlers record.
    pub journal: Journal,
    /// Where the database is.
    pub url: String,
    _directory: TempDir,
    _database: Option<TestDatabase>,
}

impl Fixture {
    /// On the database that all tests share.
    pub async fn new() -> Self {
        let database = TestDatabase::new().await;
        let fixture = Self::on(database.url(), database.schema()).await;
        Self { _database: Some(database), ..fixture }
    }

    /// On a server of the test's own.
    pub async fn on(url: &str, schema: &str) -> Self {
        let client = Client::builder().url(url).schema(schema).pool_size(32).connect().await.unwrap();
        client.migrate().await.unwrap();
        let directory = TempDir::new().unwrap();
        let journal = Journal(directory.path().to_owned());
        Self { client, journal, url: url.to_owned(), _directory: directory, _database: None }
    }

    /// A worker for `Work`, with four slots and otherwise the defaults.
    pub fn node(&self) -> NodeSpec {
        NodeSpec {
            url: self.url.clone(),
            schema: self.client.schema().to_owned(),
            journal: self.journal.clone(),
            kinds: vec!["work".to_owned()],
            slots: 4,
            headroom: None,
            limit: None,
            declared: None,
            name: None,
            lease: None,
            poll_interval: None,
            shutdown_deadline: None,
            exit_when_cut_off: false,
            lock_directory: Some(self.journal.0.clone()),
        }
    }

    /// A connection for a transaction of the test's own.
    pub async fn connection(&self) -> deadpool_postgres::Object {
        self.client.pool().get().await.unwrap()
    }

    /// Rewrites SQL that names the schema `evenkeel` for this fixture's schema.
    pub fn sql(&self, sql: &str) -> String {
        sql.replace("evenkeel.", &format!("\"{}\".", self.client.schema().replace('"', "\"\"")))
    }

    /// Runs statements, rewritten by [`sql`](Self::sql).
    pub async fn execute(&self, sql: &str) {
        self.connection().await.batch_execute(&self.sql(sql)).await.unwrap();
    }

    /// The one value that a query returns, after it is rewritten by [`sql`](Self::sql).
    pub async fn value<T: FromSqlOwned>(&self, sql: &str) -> T {
        self.connection().await.query_typed_one(&self.sql(sql), &[]).await.unwrap().get(0)
    }

    /// How many jobs are in this state.
    pub async fn count(&self, state: JobState) -> i64 {
        self.value(&format!("select count(*) from evenkeel.jobs where state = '{state}'")).await
    }

    /// A job that must exist.
    pub async fn job(&self, id: JobId) -> JobInfo {
        self.client.job(id).get().await.unwrap().unwrap()
    }

    /// Waits until the job is in this state.
    pub async fn job_becomes(&self, id: JobId, state: JobState) -> JobInfo {
        eventually(&format!("job {id} is {state}"), async || self.job(id).await.state() == state).await;
        self.job(id).await
    }

    /// Waits until exactly this many jobs are in this state.
    pub async fn count_becomes(&self, jobs: i64, state: JobState) {
        eventually(&format!("{jobs} jobs are {state}"), async || self.count(state).await == jobs).await;
    }

    /// Waits until this many workers hold a lease.
    pub async fn workers_become(&self, workers: i64) {
        let count = "select count(*) from evenkeel._worker where not dead";
        eventually(&format!("{workers} workers"), async || self.value::<i64>(count).await == workers).await;
    }

    /// Purges, after waiting for the lock. `Client::purge` yields to a worker's purge, which can outlast its shutdown.
    pub async fn purge(&self) {
        let purge = "do $$ begin
            perform pg_advisory_xact_lock(evenkeel.lock_class(), -1);
            while (select has_more from evenkeel.purge()) loop end loop;
        end $$";
        self.execute(purge).await;
    }

    /// Waits until someone waits for a queue's lock.
    pub async fn queue_lock_is_awaited(&self) {
        let awaited = "select exists (
            select from pg_locks where locktype = 'advisory' and classid = evenkeel.lock_class()::oid and not granted)";
        eventually("a wait for the queue's lock", async || self.value(awaited).await).await;
    }
}
