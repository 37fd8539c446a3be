//! The loop that polls, makes due jobs ready, rescues, purges and refreshes the gauges.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use evenkeel_core::{
    Error,
    engine::{LockIdentity, QueueId, Session, Tend, Tended, WorkerId},
};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    alarm::{Alarm, LONGEST_REST, SHORTEST_REST},
    dispatch::{Event, Events},
    installation::Installation,
    lease::LockFile,
    outage::{Outage, backoff, is_lasting},
    telemetry::{record_census, record_resource},
};

/// How often the gauges are refreshed, and old jobs purged.
const CHORES_EVERY: Duration = Duration::from_secs(10);
/// How soon to ask again for the figures that another worker was counting.
const CENSUS_RETRY: Duration = Duration::from_secs(1);
/// How often the lock files of the other workers on this host are tried.
const WATCH_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Upkeep {
    installation: Arc<Installation>,
    queue_names: Vec<&'static str>,
    queue_ids: Arc<[QueueId]>,
    events: Events,
    alarm: Arc<Alarm>,
    scheduler_alarm: Arc<Alarm>,
    session: Session,
    outage: Outage,
    next_purge: Instant,
    next_census: Instant,
    /// Turns in a row that found nothing to do.
    idle_turns: u32,
    rests_until: Instant,
    server_started_at: Option<SystemTime>,
    neighbours: Vec<(WorkerId, LockIdentity)>,
    next_watch: Instant,
}

impl Upkeep {
    pub(crate) fn new(
        installation: &Arc<Installation>,
        queue_ids: &Arc<[QueueId]>,
        events: Events,
        alarm: Arc<Alarm>,
        scheduler_alarm: Arc<Alarm>,
    ) -> Self {
        Self {
            installation: Arc::clone(installation),
            queue_names: installation.process.queues.iter().map(|queue| queue.name).collect(),
            queue_ids: Arc::clone(queue_ids),
            events,
            alarm,
            scheduler_alarm,
            session: installation.session(),
            outage: installation.outage("upkeep"),
            next_purge: Instant::now(),
            next_census: Instant::now(),
            idle_turns: 0,
            rests_until: Instant::now(),
            server_started_at: None,
            neighbours: Vec::new(),
            next_watch: Instant::now(),
        }
    }

    pub(crate) async fn run(mut self) -> Error {
        loop {
            let done = tokio::select! {
                () = self.alarm.rung(self.rests_until) => self.turn().await,
                () = sleep_until(self.next_watch), if !self.neighbours.is_empty() => self.watch_neighbours().await,
                () = sleep_until(self.next_purge) => self.purge().await,
                () = sleep_until(self.next_census) => self.census().await,
                () = self.installation.id_has_collided.notified() => self.repair_ids().await,
            };
            match done {
                Ok(()) => self.outage.succeeded(),
                Err(error) if is_lasting(&error) => return error,
                Err(error) => {
                    self.installation.note_collision(&error);
                    sleep(self.outage.failed(&error)).await;
                }
            }
        }
    }

    async fn turn(&mut self) -> Result<(), Error> {
        let tenure = self.installation.lease.held().await;
        let tend = Tend {
            worker: tenure.worker,
            queues: &self.queue_names,
            queue_ids: &self.queue_ids,
            rescue: tenure.may_rescue(),
        };
        let tended = self.session.tend(tend).await.inspect_err(|_| self.alarm.ring_in(Duration::ZERO))?;
        self.act_on(tended);
        Ok(())
    }

    async fn watch_neighbours(&mut self) -> Result<(), Error> {
        self.next_watch = Instant::now() + WATCH_EVERY;
        let Some(own) = &self.installation.process.lock_file else { return Ok(()) };
        let dead: Vec<_> =
            self.neighbours.iter().filter(|(_, file)| own.proves_death_of(file)).map(|&(id, _)| id).collect();
        if !dead.is_empty() {
            tracing::debug!(workers = ?dead, "these workers have died, as their lock files prove");
            self.session.declare_dead(&dead).await?;
            self.rests_until = Instant::now();
            self.alarm.ring_in(Duration::ZERO);
        }
        Ok(())
    }

    async fn purge(&mut self) -> Result<(), Error> {
        self.next_purge = Instant::now() + CHORES_EVERY;
        if self.session.purge().await? {
            self.next_purge = Instant::now();
        }
        Ok(())
    }

    async fn repair_ids(&mut self) -> Result<(), Error> {
        let jobs = self.session.repair_ids(true).await?;
        if jobs > 0 {
            tracing::warn!(jobs, "gave new ids to waiting jobs that had those of other jobs");
        }
        Ok(())
    }

    async fn census(&mut self) -> Result<(), Error> {
        self.installation.process.failure_log.sum_up();
        self.installation.process.lock_file.iter().for_each(LockFile::touch);
        self.next_census = Instant::now() + CHORES_EVERY;
        self.session.require_compatible_schema().await?;
        let censuses = self.session.census(&self.installation.group_gauges.watches).await?;
        for census in &censuses {
            match &census.queue {
                Some(queue) => record_census(&self.installation.recorders, queue),
                None => self.next_census = Instant::now() + CENSUS_RETRY,
            }
        }
        self.installation.group_gauges.record(&self.installation.recorders, &censuses);
        let process = &self.installation.process;
        for resource in self.session.resource_census(&process.resources.names()).await? {
            match resource {
                Some(resource) => record_resource(&self.installation.recorders, &resource),
                None => self.next_census = Instant::now() + CENSUS_RETRY,
            }
        }
        self.installation.rollups.report(&mut self.session).await
    }

    fn act_on(&mut self, tended: Tended) {
        if tended.rescued > 0 {
            self.installation.metrics.rescued.increment(tended.rescued.into());
            tracing::warn!(jobs = tended.rescued, "rescued jobs whose worker died, or whose lease ran out");
        }
        if self.server_started_at.replace(tended.server_started_at).is_some_and(|at| at != tended.server_started_at) {
            let _ = self.events.send(Event::ServerChanged);
        }
        self.neighbours = tended.neighbours;
        self.neighbours
            .retain(|(_, file)| self.installation.process.lock_file.as_ref().is_some_and(|own| own.can_watch(file)));
        self.installation.running.cancel(tended.cancelled);
        if let Some(wait) = tended.next_tick {
            self.scheduler_alarm.ring_in(wait);
        }
        for (queue, id) in self.queue_ids.iter().enumerate() {
            let _ = self.events.send(Event::Polled {
                queue,
                has_ready_jobs: tended.ready_queues.contains(id),
                is_mixed: tended.mixed_queues.contains(id),
            });
        }

        // Of many workers that wake for the same jobs, those that come too late wake less often.
        if tended.rescued + tended.promoted > 0 {
            self.idle_turns = 0;
        } else {
            self.idle_turns = self.idle_turns.saturating_add(1);
            let longest = LONGEST_REST.min(self.installation.process.settings.poll_interval);
            self.rests_until = Instant::now() + backoff(SHORTEST_REST, self.idle_turns, longest);
        }
        let next_due = tended.next_due.map(|due| if due.is_zero() { due } else { due.max(SHORTEST_REST) });
        self.alarm.ring_in(next_due.unwrap_or(Duration::MAX).min(self.installation.process.settings.poll_interval));
    }
}
