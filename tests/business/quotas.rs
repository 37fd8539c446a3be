//! A group's waiting jobs are bounded at the enqueue.

use std::time::Duration;

use evenkeel::{
    Error, ErrorKind, JobId, JobState, Limit, NewJob, Outcome, Queue, Resource, Tier, observe::LimitSource,
};
use evenkeel_tests::scene::{add, queue, take};
use evenkeel_tests::{Act, Elsewhere, Fixture, Other, QUEUE, Step, Work, assert_says};
use futures::future::join_all;

async fn one_more(fixture: &Fixture, group: &str) -> Result<JobId, Error> {
    fixture.client.enqueue(&Work::of(group, Act::Nothing)).await
}

/// How many more jobs the group may add, up to 10.
async fn room(fixture: &Fixture, group: &str) -> usize {
    for added in 0..10 {
        if let Err(error) = one_more(fixture, group).await {
            assert_eq!(error.kind(), ErrorKind::OverQuota, "{error}");
            return added;
        }
    }
    10
}

#[tokio::test]
async fn ready_and_scheduled_jobs_of_every_kind_count_and_running_ones_do_not() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_max_waiting(5).await.unwrap();
    let acme = || Some("acme".to_owned());
    fixture.client.enqueue(&Other(acme(), Act::Nothing)).delay(Duration::from_secs(3600)).await.unwrap();
    fixture.client.enqueue_many(vec![Step(acme(), "s".into(), Act::Nothing); 2]).await.unwrap();
    fixture.client.enqueue(&Elsewhere(acme(), Act::Nothing)).await.unwrap();
    assert_eq!(room(&fixture, "acme").await, 2);

    let error = one_more(&fixture, "acme").await.unwrap_err();
    assert_eq!(error.sqlstate(), Some("EK001"));
    assert_says(
        error,
        r#"the group "acme" may have 5 jobs waiting in the queue "main", and this call would give it more"#,
    );
    take(&queue(&fixture), 1).await;
    assert_eq!((room(&fixture, "acme").await, room(&fixture, "birch").await), (1, 5));
    fixture.client.enqueue_many(vec![Work(None, Act::Nothing); 6]).await.unwrap();
}

#[tokio::test]
async fn the_count_goes_past_a_thousand_and_many_are_refused_together() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("acme").set_max_waiting(2500).await.unwrap();
    add(&fixture, "acme", 2498).await;
    let jobs = ["birch", "acme", "acme", "acme"].map(|group| Work::of(group, Act::Nothing));
    assert_says(fixture.client.enqueue_many(jobs).await.unwrap_err(), r#""acme" may have 2500 jobs"#);
    assert_eq!((fixture.count(JobState::Ready).await, room(&fixture, "acme").await), (2498, 2));
}

/// 10,000 jobs fill a statement.
const LONG: usize = 25_000;

/// So many jobs of "acme", and one each of another group and of another queue.
fn flood(jobs: usize) -> impl Iterator<Item = NewJob> {
    let others = [Work::of("birch", Act::Nothing).into(), Elsewhere(Some("acme".into()), Act::Nothing).into()];
    others.into_iter().chain(std::iter::repeat_n(NewJob::new(&Work::of("acme", Act::Nothing)), jobs))
}

#[tokio::test]
async fn a_call_of_several_statements_is_refused_whole() {
    let fixture = Fixture::new().await;
    for quota in [5, 15_000] {
        queue(&fixture).set_max_waiting(quota).await.unwrap();
        let error = fixture.client.enqueue_many(flood(LONG)).await.unwrap_err();
        assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::OverQuota, Some("EK001")));
        assert_says(error, &format!(r#""acme" may have {quota} jobs waiting in the queue "main""#));
    }
    assert_eq!(fixture.count(JobState::Ready).await, 0);
}

#[tokio::test]
async fn a_refusal_aborts_the_callers_transaction_however_long_the_call() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_max_waiting(5).await.unwrap();
    let mut connection = fixture.connection().await;
    let mut open = connection.transaction().await.unwrap();
    fixture.client.enqueue_many(flood(1)).on(&open).await.unwrap();
    for jobs in [6, LONG] {
        let nested = open.transaction().await.unwrap();
        let error = fixture.client.enqueue_many(flood(jobs)).on(&nested).await.unwrap_err();
        let next = nested.batch_execute("select 1").await.expect_err("the transaction is aborted");
        assert_eq!(next.code().unwrap().code(), "25P02");
        assert_eq!(error.kind(), ErrorKind::OverQuota);
        nested.rollback().await.unwrap();
    }
    open.commit().await.unwrap();
    assert_eq!(fixture.count(JobState::Ready).await, 3);
}

#[tokio::test]
async fn it_is_set_wherever_a_groups_limit_is() {
    let fixture = Fixture::new().await;
    let declared = Queue::new(QUEUE).group_concurrency(0).max_waiting(1).tier(Tier::new("pro").max_waiting(2));
    let _worker = fixture.node().builder().queue(declared).start().await.unwrap();
    fixture.client.assign_tiers([("b", "pro"), ("c", "big"), ("d", "big"), ("e", "pro")]).await.unwrap();
    let main = queue(&fixture);
    main.tier("big").set_max_waiting(3).await.unwrap();
    main.group("d").set_max_waiting(Limit::UNLIMITED).await.unwrap();
    fixture.execute(r#"select evenkeel.change_limits('{"max_waiting": 0}', queue => 'main', group_key => 'e')"#).await;
    assert_eq!(join_all(["a", "b", "c", "d", "e"].map(|group| room(&fixture, group))).await, [1, 2, 3, 10, 0]);

    let quota = main.group("e").get().await.unwrap().max_waiting();
    assert_eq!((quota.get(), quota.source(), quota.declared()), (0.into(), LimitSource::Group, 2.into()));
    fixture.execute(r#"select evenkeel.change_limits('{"max_waiting": 4}', queue => 'main')"#).await;
    assert_eq!((main.get().await.unwrap().unwrap().max_waiting().get(), room(&fixture, "a").await), (4.into(), 3));
    main.clear_max_waiting().await.unwrap();
    assert_eq!(room(&fixture, "f").await, 1);

    assert_says(fixture.client.resource("api").change().max_waiting(1).await.unwrap_err(), "a resource has no quota");
    let resource = Resource::new("api").tier(Tier::new("pro").max_waiting(1));
    assert_says(
        fixture.node().builder().resource(resource).start().await.unwrap_err(),
        "has a quota, which only a queue",
    );
}

#[tokio::test]
async fn a_transaction_counts_its_own_jobs_and_holds_up_no_other_producer() {
    let fixture = Fixture::new().await;
    queue(&fixture).set_max_waiting(2).await.unwrap();
    let mut connection = fixture.connection().await;
    let mut open = connection.transaction().await.unwrap();
    let job = Work::of("acme", Act::Nothing);
    fixture.client.enqueue_many([job.clone(), job.clone()]).on(&open).await.unwrap();
    let nested = open.transaction().await.unwrap();
    assert_eq!(fixture.client.enqueue(&job).on(&nested).await.unwrap_err().kind(), ErrorKind::OverQuota);
    nested.rollback().await.unwrap();
    assert_eq!(room(&fixture, "acme").await, 2);
    assert_eq!(fixture.client.enqueue(&job).on(&open).await.unwrap_err().kind(), ErrorKind::OverQuota);
    open.rollback().await.unwrap();

    let refused = connection.execute(&fixture.sql("select evenkeel.enqueue('work', '{}', 'main', 'acme')"), &[]).await;
    assert_eq!(refused.unwrap_err().code().unwrap().code(), "EK001");
}

#[tokio::test]
async fn one_callers_refusal_fails_no_other_that_shares_its_statement() {
    let fixture = Fixture::new().await;
    queue(&fixture).group("full").set_max_waiting(0).await.unwrap();
    let answers = join_all((0..100).map(|n| one_more(&fixture, if n % 10 == 5 { "full" } else { "acme" }))).await;
    assert!(answers.iter().enumerate().all(|(n, answer)| answer.is_err() == (n % 10 == 5)), "{answers:?}");
    assert_eq!(fixture.count(JobState::Ready).await, 90);
}

#[tokio::test]
async fn retries_duplicates_follow_ups_children_and_ticks_are_never_refused() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 2).await;
    let running = take(&queue(&fixture), 2).await;
    let unique = || NewJob::new(&Work::of("acme", Act::Nothing)).unique_key("once");
    let first = fixture.client.enqueue_many([unique()]).await.unwrap();
    queue(&fixture).set_max_waiting(1).await.unwrap();
    assert_eq!(fixture.client.enqueue_many([unique()]).await.unwrap(), first);

    fixture.execute("insert into evenkeel._kind values ('main', 'work', 20, false, false, 'main', 'other', 0)").await;
    running[0].fail("down").await.unwrap();
    running[1].finish(Outcome::give_up("broken")).await.unwrap();
    assert!(fixture.client.job(running[1].id()).retry().await.unwrap());
    let ours = r#"select evenkeel._insert('{main}', '{work}', '{acme,acme}', '{1,2}', null, null, null,
        array['{"parent": 1}', '{"tick_us": 1}']::jsonb[], false)"#;
    fixture.execute(ours).await;
    assert_eq!(fixture.count(JobState::Ready).await + fixture.count(JobState::Scheduled).await, 6);
    assert_eq!(room(&fixture, "acme").await, 0);
}
