//! Makes operations on the real SQL, through the calls that workers and clients use.

mod controls;
mod time;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use evenkeel::{ErrorKind, Fetched, FetchedJob, Job, Outcome, Use};
use evenkeel_core::engine::{self, ClaimStatus, Ending, QueueId, Session, WorkerId};
use evenkeel_tests::{DAY, Fixture, PATIENCE};
use serde::{Deserialize, Serialize};

use crate::model::operation::{
    Answer, Ask, Handed, NO_GROUP, Name, NewJob, Operation, QUEUES, Report, Row, Status, TICK, declared_attempts,
};

/// Longer than any test, so that time passes only where an operation edits it.
const LEASE: Duration = Duration::from_secs(3600);
/// A drain ends when the grants have run out so often without a start.
const IDLE_ROUNDS: usize = 3;
const PARDON_LATER_SUSPECTS: &str = "
    with later as (
        select id from evenkeel._scheduled where rescues >= 2 union all select id from evenkeel._ready where rescues >= 2
        union all select id from evenkeel._running where rescues >= 2 order by id offset 1
    ), scheduled as (update evenkeel._scheduled set rescues = 1 where id in (table later)),
    ready as (update evenkeel._ready set rescues = 1 where id in (table later))
    update evenkeel._running set rescues = 1 where id in (table later)";
const ROWS: &str = "
    select id, queue, kind, coalesce(group_key, ''), state, priority, attempt, output::text, coalesce(failures, '{}')
    from evenkeel.jobs full join (
        select job_id as id,
            array_agg(attempt || ': ' || case when error like '%lease%' then 'lost' else error end order by failed_at)
        from evenkeel.failures group by job_id
    ) f(id, failures) using (id)";

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "mail", max_attempts = 2)]
struct Mail {}

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "scan", max_attempts = 4)]
struct Scan {}

pub(crate) struct Subject {
    session: Session,
    queue_ids: BTreeMap<Name, QueueId>,
    workers: Vec<WorkerId>,
    group_slots: Vec<Option<usize>>,
    fetched: HashMap<(i64, i64), FetchedJob>,
    fixture: Fixture,
}

impl Subject {
    pub(crate) async fn new() -> Self {
        let fixture = Fixture::new().await;
        fixture.execute(time::SLOW_DOWN).await;
        let mut session = Session::new(fixture.client.clone(), PATIENCE);
        let mut queue_ids = BTreeMap::new();
        for queue in QUEUES {
            queue_ids.insert(queue, session.open_queues(&[queue]).await.unwrap()[0]);
        }
        let holding = Scan::KIND.with_hold_sequence(true);
        let mut subject =
            Self { session, queue_ids, workers: Vec::new(), group_slots: Vec::new(), fetched: HashMap::new(), fixture };
        subject.declare(&[], &QUEUES.map(|queue| holding.with_queue(queue))).await;
        subject.define_resources().await;
        subject
    }

    pub(crate) async fn apply(&mut self, operation: &Operation) -> Answer {
        let answer = self.answer(operation).await;
        if operation.may_rescue() {
            self.fixture.execute(PARDON_LATER_SUSPECTS).await;
        }
        answer
    }

    async fn answer(&mut self, operation: &Operation) -> Answer {
        let Self { session, workers, fixture: Fixture { client, .. }, .. } = self;
        match *operation {
            Operation::Enqueue(ref jobs) => {
                let ids = client.enqueue_many(jobs.iter().map(real_job).collect::<Vec<_>>()).await.unwrap();
                Answer::Ids(ids.into_iter().map(i64::from).collect())
            }
            Operation::Join { kinds, group_slots } => {
                self.group_slots.push(group_slots);
                let served = self.queue_ids.values().flat_map(|&queue| kinds.iter().map(move |&kind| (queue, kind)));
                workers.push(session.join("model", 1, LEASE, &served.collect::<Vec<_>>(), &[], None).await.unwrap());
                Answer::Nothing
            }
            Operation::Renew(worker) => Answer::Worked(session.renew(workers[worker]).await.unwrap()),
            Operation::Exchange { worker, call, ref reports, ref ask } => {
                self.exchange(worker, call, reports, ask.as_ref()).await
            }
            Operation::Drain { worker, call } => self.drain(worker, call).await,
            Operation::Fetch(ref ask) => self.fetch(ask).await,
            Operation::FinishFetched(ref report) => self.finish_fetched(report).await,
            Operation::Abandon { worker, ref calls } => {
                Answer::Worked(session.abandon(workers[worker], calls).await.unwrap())
            }
            Operation::Leave(worker) => Answer::Worked(session.leave(workers[worker]).await.unwrap()),
            Operation::Tend { worker, rescue } => self.tend(worker, rescue).await,
            Operation::Purge => Answer::Purged(client.purge().await.unwrap() as usize),
            Operation::Cancel(id) => Answer::Cancellation(client.job(id).cancel().await.unwrap()),
            Operation::Retry(id) => Answer::Worked(client.job(id).retry().await.unwrap()),
            Operation::Control(ref control) => self.control(control).await,
            Operation::ExpireWorker(worker) => self.backdate("_worker", "expires_at", &[self.workers[worker]], 1).await,
            Operation::ExpireFetched(ref jobs) => self.backdate("_running", "expires_at", jobs, 1).await,
            Operation::FallDue(ref jobs) => self.backdate("_scheduled", "run_at", jobs, 1).await,
            Operation::Age { ref jobs, days } => self.backdate("_finished", "finished_at", jobs, days).await,
        }
    }

    pub(crate) async fn rows(&self) -> BTreeMap<i64, Row> {
        let rows = self.fixture.connection().await.query_typed(&self.fixture.sql(ROWS), &[]).await.unwrap();
        let read = |row: &tokio_postgres::Row| Row {
            names: [1, 2, 3].map(|column| row.try_get(column).expect("a failure has outlived its job")),
            state: row.get(4),
            priority: row.get(5),
            attempt: row.get::<_, i32>(6).cast_unsigned(),
            output: row.get(7),
            failures: row.get(8),
        };
        let by_id: BTreeMap<_, _> = rows.iter().map(|row| (row.get(0), read(row))).collect();
        assert_eq!(by_id.len(), rows.len(), "a job is in two states");
        by_id
    }

    async fn exchange(&mut self, worker: usize, call: i64, reports: &[Report], ask: Option<&Ask>) -> Answer {
        let reports: Vec<_> = (reports.iter())
            .map(|report| engine::Report {
                id: report.job.into(),
                claim: report.claim,
                ending: report.ending.clone(),
                ran: TICK * report.ran,
                sharers: 1,
            })
            .collect();
        let kinds = ask.map_or(&[][..], |ask| ask.kinds);
        let max_attempts: Vec<_> = kinds.iter().map(|kind| declared_attempts(kind).cast_signed()).collect();
        let claim = ask.map(|ask| engine::Claim {
            batches: None,
            queue: self.queue_ids[ask.queue],
            kinds,
            max_attempts: &max_attempts,
            want: ask.want as i32,
            spare: ask.spare as i32,
            group_slots: self.group_slots[worker].map(|slots| slots as i32),
        });
        let (worker, reports) = (self.workers[worker], reports.iter().collect());
        let exchange = engine::Exchange { worker, call, reports, announce: Vec::new(), claim };
        let reply = self.session.exchange(exchange).await.unwrap();

        let status = match reply.status {
            ClaimStatus::Done => Status::Done,
            ClaimStatus::Busy => Status::Busy,
            ClaimStatus::Unleased => Status::Unleased,
        };
        let jobs = reply.jobs.iter().map(|job| Handed { job: job.id.into(), claim: job.claim, attempt: job.attempt });
        Answer::Claimed { recorded: reply.recorded, status, jobs: jobs.collect(), next_due: reply.next_due }
    }

    async fn drain(&mut self, worker: usize, call: i64) -> Answer {
        let (mut claims, mut idle_rounds) = (Vec::new(), 0);
        for _ in 0..500 {
            let mut has_more = false;
            for queue in QUEUES {
                let answer = self.exchange(worker, call, &[], Some(&Ask::all(queue))).await;
                let Answer::Claimed { jobs, next_due, .. } = answer else { unreachable!() };
                has_more |= next_due.is_some_and(|due| due.is_zero());
                if !jobs.is_empty() {
                    (has_more, idle_rounds) = (true, 0);
                    claims.push((queue, jobs));
                }
            }
            if !has_more {
                if idle_rounds == IDLE_ROUNDS {
                    return Answer::Drained(claims);
                }
                idle_rounds += 1;
                self.fixture.execute(&time::outlast_grants()).await;
            }
        }
        panic!("claims that start nothing keep asking for another at once");
    }

    async fn fetch(&mut self, ask: &Ask) -> Answer {
        let mut fetch = self.fixture.client.queue(ask.queue).fetch(ask.want as u32).lease(LEASE);
        for &kind in ask.kinds {
            fetch = if kind == Mail::KIND.name() { fetch.kind::<Mail>() } else { fetch.kind::<Scan>() };
        }
        let (status, fetched) = match fetch.await.unwrap() {
            Fetched::Jobs(jobs) => (Status::Done, jobs),
            Fetched::Empty => (Status::Done, Vec::new()),
            Fetched::Busy => (Status::Busy, Vec::new()),
        };
        let mut jobs = Vec::new();
        for job in fetched {
            let handed = Handed { job: job.id().into(), claim: job.claim_token(), attempt: job.attempt() };
            assert_ne!(job.group(), Some(NO_GROUP));
            self.fetched.insert((handed.job, handed.claim), job);
            jobs.push(handed);
        }
        Answer::Claimed { recorded: 0, status, jobs, next_due: None }
    }

    async fn finish_fetched(&self, report: &Report) -> Answer {
        let outcome = match report.ending.clone() {
            Ending::Succeeded { .. } => Outcome::output(&report.claim),
            Ending::Failed { error, delay: None } => Outcome::fail(error),
            Ending::Failed { error, delay: Some(delay) } => Outcome::retry_after(delay, error),
            Ending::GaveUp { error } => Outcome::give_up(error),
            Ending::Snoozed { delay } => Outcome::snooze(delay),
            Ending::SnoozedGroup { delay } => Outcome::snooze_group(delay),
            Ending::SnoozedResource { resource, delay } => Outcome::snooze_resource(resource, delay),
            // Only a worker can say that, and this has the same effect.
            Ending::Interrupted => Outcome::snooze(Duration::ZERO),
            Ending::OutputOmitted { .. }
            | Ending::PutBack { .. }
            | Ending::BatchFailed { .. }
            | Ending::Suspended { .. } => {
                unreachable!("no operation reports this")
            }
        };
        let finished = self.fetched[&(report.job, report.claim)].finish(outcome).await;
        Answer::Worked(finished.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::StaleClaim, "{error}")).is_ok())
    }

    async fn tend(&mut self, worker: usize, rescue: bool) -> Answer {
        let (worker, queue_ids) = (self.workers[worker], &QUEUES.map(|queue| self.queue_ids[queue]));
        let tend = engine::Tend { worker, queues: &QUEUES, queue_ids, rescue };
        let tended = self.session.tend(tend).await.unwrap();
        let mut to_stop: Vec<i64> = tended.cancelled.iter().map(|&(id, _)| id.into()).collect();
        to_stop.sort_unstable();
        Answer::Tended { rescued: tended.rescued as usize, promoted: tended.promoted as usize, to_stop }
    }

    async fn backdate(&self, table: &str, time: &str, ids: &[i64], days: u32) -> Answer {
        let update = format!(
            "update evenkeel.{table} set {time} = now() - interval '{days} days'
            where id = any(array{ids:?}::bigint[]) and {time} is not null"
        );
        self.fixture.execute(&update).await;
        Answer::Nothing
    }
}

fn real_job(spec: &NewJob) -> evenkeel::NewJob {
    let group = Some(spec.group).filter(|&group| group != NO_GROUP);
    let mut job = evenkeel::NewJob::from_json(spec.kind, spec.queue, "{}").group(group).sequence(spec.sequence);
    if let Some(max_attempts) = spec.max_attempts {
        job = job.max_attempts(max_attempts);
    }
    if spec.is_delayed {
        job = job.delay(DAY);
    }
    for used in &spec.uses {
        job = job.uses(Use::new(used.resource).with_key(used.key).with_cost(used.cost));
    }
    job.priority(spec.priority)
}
