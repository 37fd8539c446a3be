//! While a transaction holds an old snapshot, claims go on at their usual cost and keep every promise.

use evenkeel::{JobState, NewJob};
use evenkeel_tests::meter::{Meter, WANT};
use evenkeel_tests::scene::{add, assert_empty, groups, ids, queue, take, turns, with_equal_jobs};
use evenkeel_tests::{Act, Fixture, Other, Work};

async fn begin_eras(fixture: &Fixture) {
    fixture.execute("select evenkeel._begin_era(evenkeel._queue_id('main')) from generate_series(1, 2)").await;
}

async fn era(fixture: &Fixture) -> i32 {
    fixture.value("select era from evenkeel._queue where name = 'main'").await
}

/// Runs one job of each of the measured groups, so many times.
async fn churn(meter: &Meter, rounds: usize, enqueues: bool) {
    let enqueue = "perform evenkeel.enqueue('work', 'null', 'main', 'small ' || n) from generate_series(1, 10) n;";
    let run = format!(
        "do $$ begin for round in 1 .. {rounds} loop {}
            perform evenkeel._finish_attempts(array(select unnest(ids) order by 1), array_fill(claim, '{{{WANT}}}'),
                array_fill('succeeded'::text, '{{{WANT}}}'), null, null)
            from evenkeel._claim_for_fetch('main', '{{work}}', '{{20}}', 20, {WANT}, 3600);
            commit;
        end loop; end $$",
        if enqueues { enqueue } else { "" }
    );
    meter.connection.batch_execute(&run).await.unwrap();
}

#[tokio::test]
async fn the_rows_that_it_keeps_add_no_cost_behind_a_backlog_or_between_arrivals() {
    const ROUNDS: usize = 150;
    for has_backlog in [true, false] {
        let (meter, baseline) = Meter::with_baseline().await;
        let holder = meter.fixture.connection().await;
        holder.batch_execute("begin isolation level repeatable read; select txid_current()").await.unwrap();
        for _ in 0..if has_backlog { ROUNDS } else { 0 } {
            meter.add_groups("work", "small", WANT).await;
        }
        churn(&meter, ROUNDS, !has_backlog).await;
        let decayed = meter.cost(WANT).await;
        assert!(decayed > 3 * baseline, "{decayed} buffers against {baseline}");

        begin_eras(&meter.fixture).await;
        meter.assert_flat(baseline).await;
    }
}

#[tokio::test]
async fn an_era_begins_only_for_a_snapshot_that_is_older_than_many_jobs() {
    let (meter, _) = Meter::with_baseline().await;
    let upkeep = "select evenkeel._begin_needed_era(array[evenkeel._queue_id('main')])";
    let age_jobs = "update evenkeel._finished set finished_at = finished_at - interval '1 minute'";
    churn(&meter, 50, true).await;
    meter.fixture.execute(age_jobs).await;
    meter.fixture.execute(upkeep).await;
    assert_eq!(era(&meter.fixture).await, 0);

    let holder = meter.fixture.connection().await;
    holder.batch_execute("begin isolation level repeatable read; select 1").await.unwrap();
    meter.fixture.execute(age_jobs).await;
    meter.fixture.execute(upkeep).await;
    assert_eq!(era(&meter.fixture).await, 1);
}

#[tokio::test]
async fn a_job_of_an_earlier_era_still_counts_against_its_limit_and_its_cap() {
    for is_cap in [false, true] {
        let fixture = with_equal_jobs().await;
        let queue = queue(&fixture);
        if is_cap { queue.set_concurrency(1).await } else { queue.set_group_concurrency(1).await }.unwrap();
        add(&fixture, "acme", 2).await;
        let running = take(&queue, 2).await;
        begin_eras(&fixture).await;
        assert_empty(queue.fetch(1).await.unwrap());

        running[0].complete().await.unwrap();
        assert_eq!(take(&queue, 1).await.len(), 1);
    }
}

#[tokio::test]
async fn an_enqueue_that_stays_open_over_eras_runs_in_its_place() {
    let fixture = with_equal_jobs().await;
    let mut connection = fixture.connection().await;
    let producer = connection.transaction().await.unwrap();
    let late = ["acme", "globex"].map(|group| Work::of(group, Act::Nothing));
    let late = fixture.client.enqueue_many(late).on(&producer).await.unwrap();
    let backlog = add(&fixture, "acme", 3).await;
    assert_eq!(ids(&take(&queue(&fixture), 1).await), backlog[..1]);
    begin_eras(&fixture).await;

    producer.commit().await.unwrap();
    begin_eras(&fixture).await;
    assert_eq!(ids(&take(&queue(&fixture), 2).await), late);
}

#[tokio::test]
async fn a_job_runs_that_is_enqueued_by_the_transaction_that_began_the_era() {
    let fixture = with_equal_jobs().await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    let mut connection = fixture.connection().await;
    let fetcher = connection.transaction().await.unwrap();
    fetcher.batch_execute("select txid_current()").await.unwrap();
    // A later transaction that has ended puts this one among the old.
    fixture.execute("select txid_current()").await;
    fetcher.batch_execute(&fixture.sql("select evenkeel._begin_era(evenkeel._queue_id('main'))")).await.unwrap();
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).on(&fetcher).await.unwrap();
    fetcher.commit().await.unwrap();
    assert_eq!(ids(&take(&queue(&fixture), 1).await), [id]);
}

#[tokio::test]
async fn an_era_changes_no_turn_and_hides_no_job_of_a_lower_priority_or_another_kind() {
    let fixture = with_equal_jobs().await;
    for group in ["a", "b", "c"] {
        add(&fixture, group, 1).await;
        fixture.client.enqueue_many(vec![NewJob::new(&Work::of(group, Act::Nothing)).priority(1); 2]).await.unwrap();
    }
    fixture.client.enqueue(&Other(Some("b".into()), Act::Nothing)).await.unwrap();
    assert_eq!(turns(&fixture, 2).await, "ab");
    begin_eras(&fixture).await;
    assert_eq!(turns(&fixture, 2).await, "ca");
    assert_eq!(groups(&take(&queue(&fixture), 10).await), "abbbcc");
    assert_eq!(fixture.count(JobState::Ready).await, 0);
}

#[tokio::test]
async fn mail_is_read_whole_again_on_another_server() {
    let fixture = with_equal_jobs().await;
    assert_empty(queue(&fixture).fetch(1).await.unwrap());
    let restored = "update evenkeel._queue set mail_xids = '{9000000000000}', mail_server_started_at = '2000-01-01'";
    fixture.execute(restored).await;
    add(&fixture, "acme", 1).await;
    assert_eq!(take(&queue(&fixture), 1).await.len(), 1);
}
