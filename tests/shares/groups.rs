//! Shares between the groups of one queue.

use std::{sync::Mutex, time::Duration};

use evenkeel::{Context, Handler, JobState, Kind, Outcome, async_trait};
use evenkeel_tests::{
    Act, Event, Fixture, NodeSpec, Other, QUEUE, Work, eventually, monotonic,
    scene::{held, queue, started},
};

use super::measure::{ABOUT_HALF, assert_within, flood, of, share, until_ended};

#[tokio::test]
async fn short_and_long_jobs_of_one_kind_get_equal_time() {
    let fixture = Fixture::new().await;
    flood(&fixture, "long", 400).await;
    flood(&fixture, "short", 10).await;
    let _node = NodeSpec { slots: 2, ..fixture.node() }.spawn();

    until_ended(&fixture, 1, of("long")).await;
    let span = until_ended(&fixture, 8, of("long")).await;
    assert_within(share(&fixture, &span, of("short")), ABOUT_HALF);
}

#[tokio::test]
async fn time_goes_by_weight() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("short").set_weight(3).await.unwrap();
    flood(&fixture, "long", 300).await;
    flood(&fixture, "short", 30).await;
    let _node = fixture.node().spawn();

    until_ended(&fixture, 2, of("long")).await;
    let span = until_ended(&fixture, 8, of("long")).await;
    assert_within(share(&fixture, &span, of("short")), 0.62..=0.88);
}

#[tokio::test]
async fn a_group_that_ran_alone_has_nothing_to_repay() {
    let fixture = Fixture::new().await;
    flood(&fixture, "early", 50).await;
    let _node = fixture.node().spawn();
    until_ended(&fixture, 100, of("early")).await;

    flood(&fixture, "late", 50).await;
    until_ended(&fixture, 1, of("late")).await;
    let span = until_ended(&fixture, 40, |_| true).await;
    assert_within(share(&fixture, &span, of("early")), ABOUT_HALF);
}

#[tokio::test]
async fn a_group_that_comes_back_has_no_credit() {
    let fixture = Fixture::new().await;
    fixture.client.enqueue_many(vec![Work::of("rested", Act::Sleep(50)); 8]).await.unwrap();
    flood(&fixture, "steady", 50).await;
    let _node = fixture.node().spawn();
    until_ended(&fixture, 120, of("steady")).await;

    flood(&fixture, "rested", 50).await;
    let span = until_ended(&fixture, 20, of("rested")).await;
    assert_within(share(&fixture, &span, of("rested")), ABOUT_HALF);
}

#[tokio::test]
async fn a_group_gains_nothing_by_running_dry_between_jobs() {
    let fixture = Fixture::new().await;
    flood(&fixture, "steady", 20).await;
    let _node = NodeSpec { slots: 1, ..fixture.node() }.spawn();
    until_ended(&fixture, 1, of("steady")).await;

    let from = monotonic();
    for _ in 0..6 {
        let id = fixture.client.enqueue(&Work::of("sly", Act::Sleep(300))).await.unwrap();
        fixture.job_becomes(id, JobState::Succeeded).await;
    }
    // Up to the last start, so that each job that counts has been paid for.
    let until = fixture.journal.all(Event::Started).into_iter().rfind(of("sly")).unwrap().at;
    assert_within(share(&fixture, &(from..until), of("sly")), ABOUT_HALF);
}

#[tokio::test]
async fn a_job_that_overruns_costs_its_group_while_it_runs() {
    let fixture = Fixture::new().await;
    flood(&fixture, "overrunning", 20).await;
    flood(&fixture, "steady", 20).await;
    let _node = fixture.node().spawn();
    until_ended(&fixture, 40, |_| true).await;

    for _ in 0..2 {
        started(&fixture, fixture.client.enqueue(&Work::of("overrunning", held())).priority(1).await.unwrap()).await;
    }
    // Its held jobs have half of the slots. If they cost nothing, it would go on getting half of the other starts too.
    // It rightly does so for a while if a stall of the machine has left the other group in debt.
    let mut shares = Vec::new();
    while shares.last().is_none_or(|&share| share > 0.3) {
        assert!(shares.len() < 15, "its shares of the starts are {shares:.2?}");
        let span = until_ended(&fixture, 80, |_| true).await;
        let mut starts = fixture.journal.all(Event::Started);
        starts.retain(|start| span.contains(&start.at));
        shares.push(starts.iter().filter(|start| of("overrunning")(start)).count() as f64 / starts.len() as f64);
    }
}

/// Notes the group of each job that it runs.
struct Noting(Kind, &'static Mutex<Vec<String>>);

#[async_trait]
impl Handler for Noting {
    fn kind(&self) -> Kind {
        self.0
    }

    async fn handle(&self, ctx: Context) -> Outcome {
        self.1.lock().unwrap().extend(ctx.group().map(str::to_owned));
        tokio::time::sleep(Duration::from_millis(30)).await;
        Outcome::success()
    }
}

#[tokio::test]
async fn many_kinds_earn_a_group_no_more_time() {
    static STARTS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let fixture = Fixture::new().await;
    let enqueue =
        "select evenkeel.enqueue(kind => 'kind_' || n % kinds, payload => 'null', queue => 'main', group_key => key)
        from (values ('varied', 50), ('plain', 1)) g(key, kinds), generate_series(1, 300) n";
    fixture.execute(enqueue).await;
    let kinds = (0..50).map(|n| Kind::new(format!("kind_{n}").leak()).with_queue(QUEUE));
    let worker = kinds.fold(fixture.node().builder(), |worker, kind| worker.handler(Noting(kind, &STARTS)));
    let _worker = worker.start().await.unwrap();

    eventually("120 starts", async || STARTS.lock().unwrap().len() >= 120).await;
    let varied = STARTS.lock().unwrap()[..120].iter().filter(|group| *group == "varied").count();
    assert_within(varied as f64 / 120.0, ABOUT_HALF);
}

#[tokio::test]
async fn workers_of_different_kinds_share_the_time_of_a_cap() {
    for other_group in ["acme", "zeta"] {
        let fixture = Fixture::new().await;
        queue(&fixture).set_concurrency(1).await.unwrap();
        let _nodes = ["work", "other"].map(|kind| NodeSpec { kinds: vec![kind.into()], ..fixture.node() }.spawn());
        fixture.workers_become(2).await;
        flood(&fixture, "acme", 200).await;
        fixture.client.enqueue_many(vec![Other(Some(other_group.into()), Act::Sleep(20)); 500]).await.unwrap();

        until_ended(&fixture, 2, |record| record.kind == "work").await;
        let span = until_ended(&fixture, 5, |record| record.kind == "work").await;
        assert_within(share(&fixture, &span, |record| record.kind == "other"), ABOUT_HALF);
    }
}
