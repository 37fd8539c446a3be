//! A claim costs what it hands out.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::{
    Act, Fixture, Work,
    meter::{MOST_GROWTH, Meter, WANT},
};
use evenkeel_tests::{
    HOUR,
    scene::{add, analyze, groups, jobs, queue, take},
};

const MANY: usize = 100_000;
const MOST_BUFFERS_FOR_A_BLOCKED_GROUP: u64 = 10;

/// Adds a long backlog to the group `flood`.
async fn add_flood(fixture: &Fixture) {
    let enqueue = format!(
        "select evenkeel._insert(array_agg('main'::text), array_agg('work'::text), array_agg('flood'::text),
            array_agg('null'::text), null, null, null, null, false)
        from generate_series(1, {MANY})"
    );
    fixture.execute(&enqueue).await;
}

/// Runs jobs as a worker would, and then vacuums as autovacuum would.
async fn add_finished(fixture: &Fixture, jobs: usize) {
    queue(fixture).group("done").set_concurrency(1000).await.unwrap();
    for _ in 0..jobs / 1000 {
        let run = "select evenkeel._insert(array_agg('main'::text), array_agg('past'::text), array_agg('done'::text),
                array_agg('null'::text), null, null, null, null, false)
            from generate_series(1, 1000);
            select evenkeel._finish_attempts(ids, array_fill(claim, '{1000}'), array_fill('succeeded'::text, '{1000}'), null, null)
            from evenkeel._claim_for_fetch('main', '{past}', '{1}', 1, 1000, 3600)";
        fixture.execute(run).await;
    }
    fixture.execute("vacuum").await;
    assert_eq!(fixture.count(JobState::Succeeded).await, i64::try_from(jobs).unwrap());
}

#[tokio::test]
async fn a_backlog_behind_a_full_group_adds_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    add_flood(&meter.fixture).await;
    assert_eq!(take(&queue(&meter.fixture), 1).await[0].group(), Some("flood"));
    // Ends the round, so that the measured claim has to pass the full group.
    meter.fixture.execute("update evenkeel._round set next_key = '', horizon = null").await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn the_backlog_of_a_group_that_is_served_adds_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    queue(&meter.fixture).group("flood").set_concurrency(5).await.unwrap();
    add_flood(&meter.fixture).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn a_backlog_that_arrives_during_a_round_adds_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    add(&meter.fixture, "early", 1).await;
    let first = queue(&meter.fixture).fetch(1).kind::<Work>().await.unwrap();
    assert_eq!(groups(&jobs(first)), "early");
    add_flood(&meter.fixture).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn scheduled_jobs_add_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    let later = (0..MANY).map(|n| NewJob::new(&Work::of(format!("later {n}"), Act::Nothing)).delay(HOUR));
    meter.fixture.client.enqueue_many(later).await.unwrap();
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn finished_jobs_add_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    add_finished(&meter.fixture, MANY).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn jobs_of_a_kind_that_is_not_served_add_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    meter.add_groups("other", "foreign", MANY).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn groups_that_wait_for_their_turn_add_no_cost() {
    let (meter, baseline) = Meter::with_baseline().await;
    meter.add_groups("work", "many", MANY / 2).await;
    meter.assert_flat(baseline).await;
}

/// With this many groups that have just been charged for a long job, and have another ready.
async fn with_debtors(groups: usize) -> Meter {
    let meter = Meter::empty().await;
    for _ in 0..3 {
        meter.add_groups("work", "debtor", groups).await;
    }
    meter.read_mail().await;
    let run = format!(
        "select evenkeel._finish_attempts(array(select unnest(ids) order by 1), array_fill(claim, '{{{groups}}}'),
            array_fill('succeeded'::text, '{{{groups}}}'), null, null, array_fill(100 * evenkeel._tick(), '{{{groups}}}'))
        from evenkeel._claim_for_fetch('main', '{{work}}', '{{20}}', 20, {groups}, 3600)"
    );
    // The first job shows how long they take.
    for _ in 0..2 {
        assert_eq!(usize::try_from(meter.fixture.value::<i32>(&run).await), Ok(groups));
        meter.read_mail().await;
    }
    let in_debt = "select count(*) from evenkeel._account a, evenkeel._round r where a.vtime > r.vtime + 50";
    assert_eq!(usize::try_from(meter.fixture.value::<i64>(in_debt).await), Ok(groups));
    meter.fixture.execute("vacuum").await;
    meter.add_groups("work", "small", WANT).await;
    meter
}

#[tokio::test]
async fn groups_in_debt_add_no_cost() {
    let baseline = with_debtors(2 * WANT).await.cost(WANT).await;
    with_debtors(2000).await.assert_flat(baseline).await;
}

#[tokio::test]
async fn jobs_that_were_enqueued_one_by_one_cost_a_bounded_claim_and_then_nothing() {
    let (meter, baseline) = Meter::with_baseline().await;
    let add_singly = async |jobs: usize| {
        let enqueue =
            format!("select count(evenkeel.enqueue('work', 'null', 'main', 'flood')) from generate_series(1, {jobs})");
        meter.fixture.execute(&enqueue).await;
    };
    let claim = "evenkeel._claim_for_fetch('main', '{work}', '{20}', 20, 1, 3600)";
    add_singly(5000).await;
    let catching_up = meter.buffers(claim).await;
    add_singly(15_000).await;
    assert!(meter.buffers(claim).await as f64 <= catching_up as f64 * MOST_GROWTH, "the cost has grown");
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn plans_made_for_tables_of_one_row_stay_cheap_when_the_tables_grow() {
    let (_, baseline) = Meter::with_baseline().await;
    let meter = Meter::empty().await;
    let fixture = &meter.fixture;
    queue(fixture).group("first").set_concurrency(2).await.unwrap();
    add(fixture, "first", 3).await;
    take(&queue(fixture), 2).await[0].complete().await.unwrap();
    fixture.client.enqueue(&Work::of("first", Act::Nothing)).delay(HOUR).await.unwrap();
    fixture.execute("vacuum analyze").await;
    meter.cost(1).await;

    meter.add_groups("other", "running", 10_000).await;
    fixture
        .execute("select evenkeel._claim_for_fetch('main', '{other}', '{1}', 1, 0, 3600) from generate_series(1, 9)")
        .await;
    fixture.execute("select evenkeel._claim_for_fetch('main', '{other}', '{1}', 1, 10000, 3600)").await;
    let settings = "insert into evenkeel._limit (queue_id, scope, name, declared, concurrency)
        select evenkeel._queue_id('main'), 'group', 'set ' || n, false, 3 from generate_series(1, 10000) n";
    fixture.execute(settings).await;
    let later = NewJob::new(&Work::of("later", Act::Nothing)).delay(HOUR);
    fixture.client.enqueue_many(vec![later; MANY / 5]).await.unwrap();
    meter.add_groups("work", "many", MANY / 2).await;
    meter.assert_flat(baseline).await;
}

#[tokio::test]
async fn a_blocked_group_costs_one_probe() {
    const BLOCKED: u32 = 1000;
    let (meter, baseline) = Meter::with_baseline().await;
    meter.add_groups("work", "full", BLOCKED as usize).await;
    assert!(take(&queue(&meter.fixture), BLOCKED).await.iter().all(|job| job.group().unwrap().starts_with("full")));
    for _ in 0..50 {
        meter.add_groups("work", "full", BLOCKED as usize).await;
    }
    // With a setting for any group, each probe looks for one.
    queue(&meter.fixture).group("full 1").set_concurrency(1).await.unwrap();
    meter.read_mail().await;
    assert_eq!(take(&queue(&meter.fixture), BLOCKED).await.len(), WANT);
    meter.fixture.execute("vacuum").await;
    meter.add_groups("work", "small again", WANT).await;

    let cost = meter.cost(WANT).await;
    println!("buffers: {baseline} at first, {cost} beside {BLOCKED} blocked groups");
    assert!(cost <= baseline + u64::from(BLOCKED) * MOST_BUFFERS_FOR_A_BLOCKED_GROUP);
}

#[tokio::test]
async fn running_jobs_add_no_cost_to_finishing_when_statistics_say_that_none_run() {
    const RUNNING: usize = 2000;
    // A table that has never had a page is planned for differently from one whose pages are empty.
    for has_pages in [false, true] {
        let meter = Meter::empty().await;
        let start = async |prefix, jobs| {
            meter.add_groups("work", prefix, jobs).await;
            let fetch = format!("select evenkeel._claim_for_fetch('main', '{{work}}', '{{20}}', 20, {jobs}, 3600)");
            meter.fixture.execute(&fetch).await;
        };
        if has_pages {
            add(&meter.fixture, "past", 1).await;
            take(&queue(&meter.fixture), 1).await[0].complete().await.unwrap();
        }
        analyze(&meter.fixture).await;
        start("few", WANT).await;
        let mut baselines = Vec::new();
        for (jobs, ending) in [(1, "succeeded"), (WANT, "succeeded"), (1, "failed"), (WANT, "failed")] {
            baselines.push((jobs, ending, meter.cost_of_finishing(jobs, ending).await));
        }

        start("many", RUNNING - WANT).await;
        assert_eq!(meter.fixture.count(JobState::Running).await, i64::try_from(RUNNING).unwrap());
        for plans in ["old", "new"] {
            for &(jobs, ending, baseline) in &baselines {
                let cost = meter.cost_of_finishing(jobs, ending).await;
                println!("buffers for {jobs} {ending}: {baseline} at first, {cost} with {plans} plans");
                assert!(cost as f64 <= baseline as f64 * MOST_GROWTH, "the cost has grown");
            }
            meter.connection.batch_execute("discard plans").await.unwrap();
        }
    }
}
