//! A claim costs what it hands out. The cost is counted in buffers, which a busy machine does not change.

use evenkeel::{JobState, NewJob};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Fixture, Work};
use tokio_postgres::SimpleQueryMessage;

use crate::common::{HOUR, add, analyze, groups, jobs, queue, take};

const MANY: usize = 100_000;
const WANT: usize = 10;
/// Larger indexes are deeper, which every probe pays for. Reading through one costs far more.
const MOST_GROWTH: f64 = 2.0;
const MOST_BUFFERS_FOR_A_BLOCKED_GROUP: u64 = 10;

/// A server on which nothing else vacuums, holds a snapshot or discards plans.
struct Bench {
    /// Keeps its plans from one measurement to the next.
    connection: deadpool_postgres::Object,
    fixture: Fixture,
    _postgres: Postgres,
}

impl Bench {
    async fn empty() -> Self {
        let postgres = Postgres::builder().setting("autovacuum", "off").start();
        let fixture = Fixture::on(postgres.url(), "evenkeel").await;
        queue(&fixture).set_group_concurrency(1).await.unwrap();
        Self { connection: fixture.connection().await, fixture, _postgres: postgres }
    }

    /// With just the jobs that the measured claim takes, and that claim's cost. Their keys sort last.
    async fn with_baseline() -> (Self, u64) {
        let bench = Self::empty().await;
        bench.add_groups("work", "small", WANT).await;
        let baseline = bench.cost(WANT).await;
        (bench, baseline)
    }

    /// One job in each.
    async fn add_groups(&self, kind: &str, prefix: &str, groups: usize) {
        let enqueue = format!(
            "select evenkeel._insert(array_agg('main'::text), array_agg('{kind}'::text), array_agg('{prefix} ' || n),
                array_agg('null'::text), null, null, null, null, false)
            from generate_series(1, {groups}) n"
        );
        self.fixture.execute(&enqueue).await;
    }

    /// Runs jobs as a worker would, and then vacuums as autovacuum would.
    async fn add_finished(&self, jobs: usize) {
        queue(&self.fixture).group("done").set_concurrency(1000).await.unwrap();
        for _ in 0..jobs / 1000 {
            let run = "select evenkeel._insert(array_agg('main'::text), array_agg('past'::text), array_agg('done'::text),
                    array_agg('null'::text), null, null, null, null, false)
                from generate_series(1, 1000);
                select evenkeel._finish(ids, array_fill(claim, '{1000}'), array_fill('succeeded'::text, '{1000}'), null, null)
                from evenkeel._fetch('main', '{past}', '{1}', 1, 1000, 3600)";
            self.fixture.execute(run).await;
        }
        self.fixture.execute("vacuum").await;
        assert_eq!(self.fixture.count(JobState::Succeeded).await, i64::try_from(jobs).unwrap());
    }

    /// The buffers of a claim that must get `jobs` jobs. It is undone and repeated, so that plans are warm.
    async fn cost(&self, jobs: usize) -> u64 {
        let fetch = format!("evenkeel._fetch('main', '{{work}}', '{{20}}', 20, {jobs}, 3600)");
        let taken = self.undone(&format!("select cardinality(ids) from {fetch}")).await;
        assert_eq!(taken, jobs, "jobs claimed");
        self.buffers(&fetch).await
    }

    /// The buffers of reporting this ending for the oldest running jobs. That is undone too.
    async fn cost_of_finishing(&self, jobs: usize, ending: &str) -> u64 {
        let call = format!(
            "select format('evenkeel._finish(%L, %L, %L, %L, null)',
                array_agg(id), array_agg(claim), array_agg('{ending}'::text), array_agg('null'::text))
            from (select id, claim from evenkeel._running order by id limit {jobs}) oldest"
        );
        let finish: String = self.fixture.value(&call).await;
        assert_eq!(self.undone(&format!("select {finish}")).await, jobs, "jobs finished");
        self.buffers(&finish).await
    }

    async fn buffers(&self, call: &str) -> u64 {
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
    async fn assert_flat(&self, baseline: u64) {
        let with_old_plans = self.cost(WANT).await;
        analyze(&self.fixture).await;
        let with_new_plans = self.cost(WANT).await;
        println!("buffers: {baseline} at first, {with_old_plans} with old plans, {with_new_plans} with new ones");
        assert!(with_old_plans.max(with_new_plans) as f64 <= baseline as f64 * MOST_GROWTH, "the cost has grown");
    }
}

#[tokio::test]
async fn a_backlog_behind_a_full_group_adds_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    add(&bench.fixture, "flood", MANY).await;
    assert_eq!(take(&queue(&bench.fixture), 1).await[0].group(), Some("flood"));
    // Ends the round, so that the measured claim has to pass the full group.
    bench.fixture.execute("delete from evenkeel._round").await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn the_backlog_of_a_group_that_is_served_adds_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    queue(&bench.fixture).group("flood").set_concurrency(5).await.unwrap();
    add(&bench.fixture, "flood", MANY).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn a_backlog_that_arrives_during_a_round_adds_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    add(&bench.fixture, "early", 1).await;
    let first = queue(&bench.fixture).fetch(1).kind::<Work>().await.unwrap();
    assert_eq!(groups(&jobs(first)), "early");
    add(&bench.fixture, "flood", MANY).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn scheduled_jobs_add_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    let later = (0..MANY).map(|n| NewJob::new(&Work::of(format!("later {n}"), Act::Nothing)).delay(HOUR));
    bench.fixture.client.enqueue_many(later).await.unwrap();
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn finished_jobs_add_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    bench.add_finished(MANY).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn jobs_of_a_kind_that_is_not_served_add_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    bench.add_groups("other", "foreign", MANY).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn groups_that_wait_for_their_turn_add_no_cost() {
    let (bench, baseline) = Bench::with_baseline().await;
    bench.add_groups("work", "many", MANY / 2).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn plans_made_for_tables_of_one_row_stay_cheap_when_the_tables_grow() {
    let (_, baseline) = Bench::with_baseline().await;
    let bench = Bench::empty().await;
    let fixture = &bench.fixture;
    queue(fixture).group("first").set_concurrency(2).await.unwrap();
    add(fixture, "first", 3).await;
    take(&queue(fixture), 2).await[0].complete().await.unwrap();
    fixture.client.enqueue(&Work::of("first", Act::Nothing)).delay(HOUR).await.unwrap();
    fixture.execute("vacuum analyze").await;
    bench.cost(1).await;

    bench.add_groups("other", "running", 10_000).await;
    fixture.execute("select evenkeel._fetch('main', '{other}', '{1}', 1, 10000, 3600)").await;
    let settings =
        "select count(evenkeel._set_limits('main', 'group', 'set ' || n, jsonb_build_object('concurrency', 3)))
        from generate_series(1, 10000) n";
    fixture.execute(settings).await;
    let later = NewJob::new(&Work::of("later", Act::Nothing)).delay(HOUR);
    fixture.client.enqueue_many(vec![later; MANY / 5]).await.unwrap();
    bench.add_groups("work", "many", MANY / 2).await;
    bench.assert_flat(baseline).await;
}

#[tokio::test]
async fn a_blocked_group_costs_one_probe() {
    const BLOCKED: u32 = 1000;
    let (bench, baseline) = Bench::with_baseline().await;
    bench.add_groups("work", "full", BLOCKED as usize).await;
    assert!(take(&queue(&bench.fixture), BLOCKED).await.iter().all(|job| job.group().unwrap().starts_with("full")));
    for _ in 0..50 {
        bench.add_groups("work", "full", BLOCKED as usize).await;
    }
    // With a setting for any group, each probe looks for one.
    queue(&bench.fixture).group("full 1").set_concurrency(1).await.unwrap();
    bench.fixture.execute("delete from evenkeel._round").await;

    let cost = bench.cost(WANT).await;
    println!("buffers: {baseline} at first, {cost} beside {BLOCKED} blocked groups");
    assert!(cost <= baseline + u64::from(BLOCKED) * MOST_BUFFERS_FOR_A_BLOCKED_GROUP);
}

#[tokio::test]
async fn running_jobs_add_no_cost_to_finishing_when_statistics_say_that_none_run() {
    const RUNNING: usize = 2000;
    // A table that has never had a page is planned for differently from one whose pages are empty.
    for has_pages in [false, true] {
        let bench = Bench::empty().await;
        let start = async |prefix, jobs| {
            bench.add_groups("work", prefix, jobs).await;
            let fetch = format!("select evenkeel._fetch('main', '{{work}}', '{{20}}', 20, {jobs}, 3600)");
            bench.fixture.execute(&fetch).await;
        };
        if has_pages {
            add(&bench.fixture, "past", 1).await;
            take(&queue(&bench.fixture), 1).await[0].complete().await.unwrap();
        }
        analyze(&bench.fixture).await;
        start("few", WANT).await;
        let mut baselines = Vec::new();
        for (jobs, ending) in [(1, "succeeded"), (WANT, "succeeded"), (1, "failed"), (WANT, "failed")] {
            baselines.push((jobs, ending, bench.cost_of_finishing(jobs, ending).await));
        }

        start("many", RUNNING - WANT).await;
        assert_eq!(bench.fixture.count(JobState::Running).await, i64::try_from(RUNNING).unwrap());
        for plans in ["old", "new"] {
            for &(jobs, ending, baseline) in &baselines {
                let cost = bench.cost_of_finishing(jobs, ending).await;
                println!("buffers for {jobs} {ending}: {baseline} at first, {cost} with {plans} plans");
                assert!(cost as f64 <= baseline as f64 * MOST_GROWTH, "the cost has grown");
            }
            bench.connection.batch_execute("discard plans").await.unwrap();
        }
    }
}
