//! Past their caps, views cost no more as jobs and groups grow. The cost is counted in buffers.

use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, meter::Meter, scene::queue};
use tokio_postgres::SimpleQueryMessage;

use crate::views::common::{add_groups, take};

/// Larger indexes are deeper, which every probe pays for.
const MOST_GROWTH: f64 = 1.6;

const LOOKS: [&str; 7] = [
    "evenkeel.explain(20)",
    "evenkeel.demand",
    "evenkeel.queues",
    "evenkeel.groups('main')",
    "evenkeel.groups('main', prefix => 'b 002')",
    "evenkeel._longest_waiting(evenkeel._streams_in_use('main'), 10)",
    "evenkeel.workers",
];

/// Of each look, once its plans are warm.
async fn buffers(connection: &tokio_postgres::Client) -> Vec<u64> {
    let mut costs = Vec::new();
    for look in LOOKS {
        let explain = format!("select * from {look}; explain (analyze, buffers, format json) select * from {look}");
        let messages = connection.simple_query(&explain).await.unwrap();
        let plan = messages.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0),
            _ => None,
        });
        let plan: serde_json::Value = serde_json::from_str(plan.unwrap()).unwrap();
        let blocks = |name: &str| plan[0]["Plan"][name].as_u64().unwrap();
        costs.push(blocks("Shared Hit Blocks") + blocks("Shared Read Blocks"));
    }
    costs
}

async fn grow(fixture: &Fixture, [flood, crowd]: [&str; 2], scale: usize) {
    add_groups(fixture, flood, 1, 11_000 * scale).await;
    add_groups(fixture, crowd, 2500 * scale, 1).await;
    let later = format!(
        "select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('{crowd} later ' || n),
            array_agg('null'::text), null, array_agg(now() + '1h'), null, null, false)
        from generate_series(1, 11000 * {scale}) n"
    );
    fixture.execute(&later).await;
}

#[tokio::test]
async fn ten_times_the_jobs_and_groups_cost_no_more_with_old_plans_or_new() {
    let postgres = Postgres::builder().setting("autovacuum", "off").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    queue(&fixture).set_group_concurrency(2).await.unwrap();
    let connection = fixture.connection().await;
    // The plans are made for tables that are known to be all but empty.
    add_groups(&fixture, "a", 1, 20).await;
    take(&fixture, 1).await;
    fixture.execute("vacuum analyze").await;
    buffers(&connection).await;

    grow(&fixture, ["a", "b"], 1).await;
    let baseline = buffers(&connection).await;
    grow(&fixture, ["a", "c"], 9).await;
    let with_old_plans = buffers(&connection).await;
    fixture.execute("analyze").await;
    let with_new_plans = buffers(&connection).await;

    for (place, look) in LOOKS.iter().enumerate() {
        let (baseline, old, new) = (baseline[place], with_old_plans[place], with_new_plans[place]);
        println!("{look}: {baseline} buffers at first, {old} with old plans, {new} with new ones");
        assert!(old.max(new) as f64 <= baseline as f64 * MOST_GROWTH, "the cost of {look} has grown");
    }
}

/// The buffers of each look with one job of each of so many kinds, whose queues and groups are expressions of their number `n`.
async fn buffers_with_kinds(kinds: usize, queue: &str, group: &str) -> Vec<u64> {
    let meter = Meter::empty().await;
    let enqueue =
        format!("select evenkeel.enqueue('kind ' || n, '0', {queue}, {group}) from generate_series(1, {kinds}) n");
    meter.fixture.execute(&enqueue).await;
    meter.fixture.execute("select evenkeel._queue_id(queue) from evenkeel._ready").await;
    meter.fixture.client.resource("host").set_concurrency(1).await.unwrap();
    let sums = "select array[sum(ready), sum(demand), sum(cardinality(unserved_kinds))]::bigint[] from evenkeel.queues";
    assert_eq!(meter.fixture.value::<Vec<i64>>(sums).await, [kinds as i64; 3]);
    let are_whole = "select bool_and(ready = 2 and demand = 2) is not false from evenkeel.groups('wide')";
    assert!(meter.fixture.value::<bool>(are_whole).await);

    let mut costs = Vec::new();
    for look in
        ["queues", "groups('wide', page_size => 1000)", "_read_gauge_figures(array(select queue from evenkeel._ready))"]
    {
        costs.push(meter.buffers(&format!("evenkeel.{look}")).await);
    }
    costs
}

#[tokio::test]
async fn looks_cost_in_proportion_to_the_kinds_and_the_queues() {
    for (queue, group) in [("'wide'", "((n + 1) / 2)::text"), ("'queue ' || n", "'acme'")] {
        let (few, many) = (buffers_with_kinds(40, queue, group).await, buffers_with_kinds(400, queue, group).await);
        assert!(few.iter().zip(&many).all(|(few, many)| *many <= few * 25), "{few:?} and {many:?} in {queue}");
    }
}
