//! Beside hundreds of full groups, a worker promptly starts whatever has room.

use evenkeel::{FetchedJob, JobId, JobState};
use evenkeel_tests::scene::{add, let_first_polls_pass, queue, take, unpolled};
use evenkeel_tests::{Act, Event, Fixture, Node, NodeSpec, Work, eventually};

const FULL_GROUPS: usize = 400;

struct Crowd {
    _node: Node,
    /// The fetched job that fills each group.
    holders: Vec<FetchedJob>,
    /// The job that waits in each group.
    waiters: Vec<JobId>,
    fixture: Fixture,
}

impl Crowd {
    async fn new(slots: usize) -> Self {
        let fixture = Fixture::new().await;
        queue(&fixture).set_group_concurrency(1).await.unwrap();
        let one_each = || (0..FULL_GROUPS).map(|n| Work::of(format!("full {n:03}"), Act::Nothing));
        fixture.client.enqueue_many(one_each()).await.unwrap();
        let holders = take(&queue(&fixture), 1000).await;
        let waiters = fixture.client.enqueue_many(one_each()).await.unwrap();
        let _node = NodeSpec { slots, ..unpolled(&fixture) }.spawn();
        let_first_polls_pass(&fixture).await;
        Self { _node, holders, waiters, fixture }
    }

    /// Adds a group that keeps the worker claiming for longer than any test waits.
    async fn heat(self) -> Self {
        self.fixture.client.enqueue_many(vec![Work::of("hot", Act::Sleep(10)); 7000]).await.unwrap();
        self.let_hot_jobs_pass().await;
        self
    }

    async fn let_hot_jobs_pass(&self) {
        let ended = self.fixture.journal.all(Event::Ended).len();
        self.fixture.journal.wait_for(ended + 5, Event::Ended).await;
    }

    /// From SQL, a notification always names the job's group.
    async fn enqueue_by_name(&self, group: &str) -> JobId {
        let enqueue = format!(r#"select evenkeel.enqueue('work', '[{group:?}, "Nothing"]', 'main', '{group}')"#);
        self.fixture.value::<i64>(&enqueue).await.into()
    }

    fn assert_full_groups_ran(&self, jobs: usize) {
        let started = self.fixture.journal.all(Event::Started);
        let of_full_groups =
            started.iter().filter_map(|record| record.group.as_ref()).filter(|key| key.starts_with("full"));
        assert_eq!(of_full_groups.count(), jobs);
        assert!(self.fixture.journal.peak("hot") <= 1);
    }
}

#[tokio::test]
async fn a_hot_group_drains_at_its_limit() {
    let crowd = Crowd::new(8).await;
    let fixture = &crowd.fixture;
    queue(fixture).group("busy").set_concurrency(3).await.unwrap();
    fixture.client.enqueue_many(vec![Work::of("busy", Act::Await("go".into())); 200]).await.unwrap();
    eventually("the group fills", async || fixture.journal.peak("busy") >= 3).await;
    fixture.journal.open("go");

    fixture.count_becomes(FULL_GROUPS.try_into().unwrap(), JobState::Ready).await;
    assert_eq!(fixture.journal.peak("busy"), 3);
    crowd.assert_full_groups_ran(0);
}

#[tokio::test]
async fn a_new_group_starts_promptly() {
    for crowd in [Crowd::new(8).await, Crowd::new(8).await.heat().await] {
        for group in ["a", "full 200 and a half", "z"] {
            crowd.fixture.job_becomes(crowd.enqueue_by_name(group).await, JobState::Succeeded).await;
            // A batch is announced without its groups.
            crowd.fixture.job_becomes(add(&crowd.fixture, &format!("{group}2"), 2).await[1], JobState::Succeeded).await;
        }
        crowd.assert_full_groups_ran(3);
    }
}

#[tokio::test]
async fn a_freed_group_starts_promptly_beside_a_hot_one() {
    let crowd = Crowd::new(8).await.heat().await;
    for n in [399, 0, 200] {
        crowd.holders[n].complete().await.unwrap();
        crowd.fixture.job_becomes(crowd.waiters[n], JobState::Succeeded).await;
        crowd.let_hot_jobs_pass().await;
    }
    crowd.assert_full_groups_ran(3);
}

#[tokio::test]
async fn a_raised_limit_starts_a_job_promptly_beside_a_hot_group() {
    let crowd = Crowd::new(8).await.heat().await;
    for n in [399, 0, 200] {
        queue(&crowd.fixture).group(crowd.holders[n].group().unwrap()).set_concurrency(2).await.unwrap();
        crowd.fixture.job_becomes(crowd.waiters[n], JobState::Succeeded).await;
        crowd.let_hot_jobs_pass().await;
    }
    crowd.assert_full_groups_ran(3);
}

#[tokio::test]
async fn an_announced_group_that_is_full_starts_nothing() {
    let crowd = Crowd::new(8).await.heat().await;
    crowd.enqueue_by_name("full 007").await;
    crowd.fixture.job_becomes(crowd.enqueue_by_name("new").await, JobState::Succeeded).await;
    crowd.let_hot_jobs_pass().await;
    crowd.assert_full_groups_ran(0);
}

#[tokio::test]
async fn all_groups_start_when_they_are_freed_at_once() {
    // With fewer slots than freed groups, and with more.
    for slots in [4, 1000] {
        let crowd = Crowd::new(slots).await.heat().await;
        let mut connection = crowd.fixture.connection().await;
        let transaction = connection.transaction().await.unwrap();
        for holder in &crowd.holders {
            holder.complete().on(&transaction).await.unwrap();
        }
        transaction.commit().await.unwrap();

        let unfinished = "select count(*) from evenkeel.jobs where group_key like 'full%' and state <> 'succeeded'";
        eventually("all groups run", async || crowd.fixture.value::<i64>(unfinished).await == 0).await;
        crowd.assert_full_groups_ran(FULL_GROUPS);
    }
}

#[tokio::test]
async fn all_groups_start_when_a_thousand_are_announced_at_once() {
    const ANNOUNCED: usize = 1000;
    let crowd = Crowd::new(2 * ANNOUNCED).await;
    let enqueue = format!(
        "select count(evenkeel.enqueue('work', json_build_array('new ' || n, 'Nothing')::jsonb, 'main', 'new ' || n))
        from generate_series(1, {ANNOUNCED}) n"
    );
    crowd.fixture.execute(&enqueue).await;

    let unfinished = "select count(*) from evenkeel.jobs where group_key like 'new%' and state <> 'succeeded'";
    eventually("all new groups run", async || crowd.fixture.value::<i64>(unfinished).await == 0).await;
    crowd.assert_full_groups_ran(0);
}
