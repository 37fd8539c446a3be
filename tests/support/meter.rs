//! What a call costs, counted in buffers, which a busy machine does not change.

use evenkeel_testing::Postgres;
use tokio_postgres::SimpleQueryMessage;

use crate::{
    Fixture, HOUR,
    scene::{analyze, queue, set_tick},
};

/// The jobs that a measured claim takes.
pub const WANT: usize = 10;
/// Larger indexes are deeper, which every probe pays for. Reading through one costs far more.
pub const MOST_GROWTH: f64 = 2.0;

/// A server on which nothing else vacuums, holds a snapshot or discards plans.
pub struct Meter {
    /// Keeps its plans from one measurement to the next.
    pub connection: deadpool_postgres::Object,
    /// The schema `evenkeel` on that server.
    pub fixture: Fixture,
    _postgres: Postgres,
}

impl Meter {
    /// With no jobs, and a limit of 1 for each group. No job takes long enough to be charged for it.
    pub async fn empty() -> Self {
        let postgres = Postgres::builder().setting("autovacuum", "off").start();
        let fixture = Fixture::on(postgres.url(), "evenkeel").await;
        set_tick(&fixture, HOUR).await;
        queue(&fixture).set_group_concurrency(1).await.unwrap();
        Self { connection: fixture.connection().await, fixture, _postgres: postgres }
    }

    /// With just the jobs that the measured claim takes, and that claim's cost. Their keys sort last.
    pub async fn with_baseline() -> (Self, u64) {
        let meter = Self::empty().await;
        meter.add_groups("work", "small", WANT).await;
        let baseline = meter.cost(WANT).await;
        (meter, baseline)
    }

    /// One job in each.
    pub async fn add_groups(&self, kind: &str, prefix: &str, groups: usize) {
        let enqueue = format!(
            "select evenkeel._insert(array_agg('main'::text), array_agg('{kind}'::text), array_agg('{prefix} ' || n),
                array_agg('null'::text), null, null, null, null, false)
            from generate_series(1, {groups}) n"
        );
        self.fixture.execute(&enqueue).await;
    }

    /// The buffers of a claim that must get `jobs` jobs, once the news of all jobs has been read. It is undone and
    /// repeated, so that plans are warm.
    pub async fn cost(&self, jobs: usize) -> u64 {
        self.read_mail().await;
        let fetch = format!("evenkeel._claim_for_fetch('main', '{{work}}', '{{20}}', 20, {jobs}, 3600)");
        let taken = self.undone(&format!("select cardinality(ids) from {fetch}")).await;
        assert_eq!(taken, jobs, "jobs claimed");
        self.buffers(&fetch).await
    }

    /// Makes claims for no jobs, until they have nothing left to catch up on.
    pub async fn read_mail(&self) {
        let claim = "select evenkeel._claim_for_fetch('main', '{work}', '{20}', 20, 0, 3600)";
        let has_mail = "select exists (select from evenkeel._mail where queue = 'main')";
        while self.fixture.value(has_mail).await {
            self.connection.batch_execute(claim).await.unwrap();
        }
        self.fixture.execute("vacuum evenkeel._mail").await;
    }

    /// The buffers of reporting this ending for the oldest running jobs. That is undone too.
    pub async fn cost_of_finishing(&self, jobs: usize, ending: &str) -> u64 {
        let call = format!(
            "select format('evenkeel._finish_attempts(%L, %L, %L, %L, null)',
                array_agg(id), array_agg(claim), array_agg('{ending}'::text), array_agg('null'::text))
            from (select id, claim from evenkeel._running order by id limit {jobs}) oldest"
        );
        let finish: String = self.fixture.value(&call).await;
        assert_eq!(self.undone(&format!("select {finish}")).await, jobs, "jobs finished");
        self.buffers(&finish).await
    }

    /// The buffers of any call, which is undone.
    pub async fn buffers(&self, call: &str) -> u64 {
        let mut least = u64::MAX;
        for _ in 0..3 {
            let explained = self.undone(&format!("explain (analyze, buffers, format json) select * from {call}")).await;
            let blocks = |name: &str| explained[0]["Plan"][name].as_u64().unwrap();
            least = least.min(blocks("Shared Hit Blocks") + blocks("Shared Read Blocks"));
        }
        least
    }

    async fn undone(&self, query: &str) -> serde_json::Value {
        let messages = self.connection.simple_query(&format!("begin; {query}; rollback")).await.unwrap();
        let answer = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        serde_json::from_str(answer.unwrap_or("null")).unwrap()
    }

    /// With the plans that the connection has, and again with plans from fresh statistics.
    pub async fn assert_flat(&self, baseline: u64) {
        let with_old_plans = self.cost(WANT).await;
        analyze(&self.fixture).await;
        let with_new_plans = self.cost(WANT).await;
        println!("buffers: {baseline} at first, {with_old_plans} with old plans, {with_new_plans} with new ones");
        assert!(with_old_plans.max(with_new_plans) as f64 <= baseline as f64 * MOST_GROWTH, "the cost has grown");
    }
}
