//! Random groups, backlogs and fetches, judged by the promises. A failure names its seed.

use std::{cmp::Reverse, collections::BTreeSet};

use evenkeel::{FetchedJob, JobId, Limit, QueueHandle};
use evenkeel_tests::Fixture;
use evenkeel_tests::scene::{take, with_equal_jobs};
use fastrand::Rng;

const SEEDS: u64 = 12;
const STEPS: usize = 40;

struct Group {
    key: Option<String>,
    limit: Option<usize>,
    ready: BTreeSet<(Reverse<i16>, JobId)>,
    running: Vec<FetchedJob>,
    /// The jobs that each group has been given while this one could have started a job, and did not.
    overtaken_by: Vec<usize>,
}

impl Group {
    fn may_start(&self) -> usize {
        self.limit.map_or(usize::MAX, |limit| limit - self.running.len()).min(self.ready.len())
    }
}

struct Run<'a> {
    fixture: &'a Fixture,
    /// Also the name of the run's queue.
    name: String,
    random: Rng,
    groups: Vec<Group>,
    /// How many turns another group may have while one waits.
    most_turns: usize,
}

impl<'a> Run<'a> {
    async fn new(fixture: &'a Fixture, seed: u64, most_turns: usize) -> Self {
        let mut run = Self {
            fixture,
            name: format!("seed-{seed}"),
            random: Rng::with_seed(seed),
            groups: Vec::new(),
            most_turns,
        };
        let groups = run.random.usize(2..12);
        for n in 0..groups {
            let key = (n > 0 || run.random.bool()).then(|| format!("{}{n}", run.random.alphabetic()));
            let limit = run.random.choice([Some(0), Some(1), Some(1), Some(2), Some(5), None, None]).unwrap();
            let limit = limit.filter(|_| key.is_some());
            if let Some(key) = &key {
                run.queue().group(key).set_concurrency(limit.map_or(Limit::UNLIMITED, Limit::from)).await.unwrap();
            }
            let overtaken_by = vec![0; groups];
            run.groups.push(Group { key, limit, ready: BTreeSet::new(), running: Vec::new(), overtaken_by });
            let backlog = run.random.choice([0, 1, 3, 10, 60]).unwrap();
            run.enqueue(n, backlog).await;
        }
        run
    }

    fn queue(&self) -> QueueHandle {
        self.fixture.client.queue(&self.name)
    }

    async fn enqueue(&mut self, group: usize, jobs: usize) {
        let kinds: Vec<_> = (0..jobs).map(|_| self.random.choice(["x", "y", "z"]).unwrap()).collect();
        let priorities: Vec<_> = (0..jobs).map(|_| self.random.i16(-1..=1)).collect();
        let enqueue = "select evenkeel.enqueue(kind, '{}', $1, $2, priority), priority
            from unnest($3::text[], $4::smallint[]) job(kind, priority)";
        let group = &mut self.groups[group];
        let connection = self.fixture.connection().await;
        let rows = connection.query(&self.fixture.sql(enqueue), &[&self.name, &group.key, &kinds, &priorities]).await;
        group.ready.extend(rows.unwrap().iter().map(|row| (Reverse(row.get(1)), JobId::from(row.get::<_, i64>(0)))));
    }

    async fn complete_some(&mut self) {
        for group in &mut self.groups {
            while group.limit.is_some() && !group.running.is_empty() && self.random.bool() {
                group.running.pop().unwrap().complete().await.unwrap();
            }
        }
    }

    async fn fetch(&mut self, step: usize) {
        let place = format!("{}, step {step}", self.name);
        let want: u8 = self.random.choice([1, 1, 1, 1, 2, 2, 3, 5, 17]).unwrap();
        let could_start: Vec<_> = self.groups.iter().map(Group::may_start).collect();
        let jobs = take(&self.queue(), want.into()).await;
        assert_eq!(jobs.len(), could_start.iter().sum::<usize>().min(want.into()), "{place}: jobs handed out");

        let mut served = vec![0; self.groups.len()];
        for job in jobs {
            let n = self.groups.iter().position(|group| group.key.as_deref() == job.group()).unwrap();
            let group = &mut self.groups[n];
            assert!(group.may_start() > 0, "{place}: {:?} is over its limit", group.key);
            assert_eq!(group.ready.pop_first().unwrap().1, job.id(), "{place}: the first job of {:?}", group.key);
            group.running.push(job);
            served[n] += 1;
        }

        for (n, group) in self.groups.iter_mut().enumerate() {
            if served[n] > 0 || could_start[n] == 0 {
                group.overtaken_by.fill(0);
            }
            if served[n] < could_start[n] {
                for (lead, others) in group.overtaken_by.iter_mut().zip(&served) {
                    let in_this_fetch = usize::saturating_sub(*others, served[n]);
                    assert!(
                        *lead + in_this_fetch <= self.most_turns,
                        "{place}: {:?} was left out of a round",
                        group.key
                    );
                    *lead += if served[n] == 0 { in_this_fetch } else { 0 };
                }
            }
        }
    }
}

#[tokio::test]
async fn no_group_is_served_twice_while_another_with_room_waits() {
    let fixture = with_equal_jobs().await;
    for seed in 0..SEEDS {
        let mut run = Run::new(&fixture, seed, 1).await;
        for step in 0..STEPS {
            run.fetch(step).await;
            run.complete_some().await;
        }
    }
}

/// A job that arrives during a round may wait for the next, so another group can have a turn in each.
#[tokio::test]
async fn a_group_whose_jobs_arrive_during_a_round_is_served_by_the_end_of_the_next() {
    let fixture = with_equal_jobs().await;
    for seed in SEEDS..2 * SEEDS {
        let mut run = Run::new(&fixture, seed, 2).await;
        for step in 0..STEPS {
            run.fetch(step).await;
            run.complete_some().await;
            let (group, jobs) = (run.random.usize(..run.groups.len()), run.random.usize(1..6));
            run.enqueue(group, jobs).await;
        }
    }
}
