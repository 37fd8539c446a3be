//! What a claim must hand out.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Holder, Job, Model, Running, State, controls::Standing};
use crate::model::{
    operation::{Ask, HOLDING_KIND, Handed, NO_GROUP, Name, Scope, TICKS_A_DAY, declared_attempts, steady_ticks},
    turns::Share,
};

/// For a fetch that names no kind, unless a declaration is stored.
const DEFAULT_ATTEMPTS: u32 = 20;

impl Model {
    /// Returns within how many days the claimer must be told to come back, if time alone keeps a slot unused.
    pub(super) fn claim(&mut self, ask: &Ask, holder: Holder, handed: &[Handed]) -> Option<u32> {
        self.note_shortages();
        let want = ask.want.min(self.standing(ask.queue, Scope::Queue).room);
        assert!(handed.len() <= want, "{} jobs were handed out, with room for {want}", handed.len());
        let has_slots_left = handed.len() < want.min(ask.spare);

        let (mut shares, mut beside_others) = (BTreeMap::new(), 0);
        for (group, line) in self.lines(ask) {
            let (taken, left): (Vec<i64>, Vec<_>) = line.iter().partition(|&&id| handed.iter().any(|it| it.job == id));
            let Standing { room, weight, .. } = self.standing(ask.queue, Scope::Group(group));
            let (on_worker, slots) = self.on_worker(holder, ask.queue, group);
            let room = room.min(slots.saturating_sub(on_worker));
            assert!(taken.len() <= room, "group {group:?} has room for {room}, and got {taken:?}");
            for (place, &later) in line.iter().enumerate().filter(|(_, id)| taken.contains(id)) {
                for &earlier in line[..place].iter().filter(|id| left.contains(id)) {
                    assert!(!self.must_follow(later, earlier), "job {later} has passed job {earlier}, in {line:?}");
                }
            }
            let certain: Vec<_> = left.into_iter().filter(|&id| self.is_uncontended(id)).collect();
            let could_start = room.min(taken.len() + certain.len());
            assert!(!has_slots_left || taken.len() == could_start, "the claim left job {} of {group:?}", certain[0]);
            if group != NO_GROUP {
                beside_others += taken.len().saturating_sub(usize::from(on_worker == 0));
            }
            let running = self.running(|job, _| job.queue == ask.queue && job.group == group);
            let running_for = running.into_iter().map(|id| self.running_for(id)).sum();
            shares.insert(group, Share { could_start, taken: taken.len(), weight, running_for });
        }
        assert_eq!(handed.len(), shares.values().map(|share| share.taken).sum::<usize>(), "jobs that were asked for");
        assert!(beside_others <= ask.spare, "groups that already ran on the worker took of its headroom");

        let turns = self.turns.entry(ask.queue).or_default();
        turns.check_nobody_starves(ask.kinds, &shares, ask.spare < want);
        if self.has_steady_jobs {
            turns.check_time_is_shared(&shares, steady_ticks);
        }
        self.start(ask, holder, handed);

        // A group whose flows are all in lines is not looked at.
        let waiting = self.lines(ask).into_iter().filter(|(_, line)| line.iter().any(|&id| self.is_uncontended(id)));
        let held_for = waiting.filter_map(|(group, _)| self.standing(ask.queue, Scope::Group(group)).held_for_days);
        held_for.min().filter(|_| has_slots_left).or(self.standing(ask.queue, Scope::Queue).held_for_days)
    }

    fn start(&mut self, ask: &Ask, holder: Holder, handed: &[Handed]) {
        let last_claim = self.claims.last().map_or(0, |&(_, claim, _)| claim);
        for &Handed { job: id, claim, attempt } in handed {
            assert!(claim > last_claim, "tokens must rise");
            self.charge_keys(id);
            let job = self.jobs.get_mut(&id).unwrap();
            job.attempt += 1;
            job.has_started = true;
            assert_eq!(attempt, job.attempt, "the attempt of job {id}");
            let is_unknown = ask.kinds.is_empty() && job.spec.kind != HOLDING_KIND;
            let declared = if is_unknown { DEFAULT_ATTEMPTS } else { declared_attempts(job.spec.kind) };
            let max_attempts = job.spec.max_attempts.unwrap_or(declared);
            job.state = State::Running(Running {
                claim,
                holder,
                max_attempts,
                started_on: self.controls.today,
                is_cancelling: false,
                has_expired: false,
            });
            self.claims.push((id, claim, holder));
            self.controls.charge(ask.queue, Scope::Queue, 1);
            self.controls.charge(ask.queue, Scope::Group(job.spec.group), 1);
        }
    }

    /// In ticks.
    pub(super) fn running_for(&self, id: i64) -> u32 {
        let State::Running(running) = self.jobs[&id].state else { unreachable!() };
        (self.controls.today - running.started_on) * TICKS_A_DAY
    }

    /// A claim that meets only jobs which a retry has overtaken in their sequence sets them aside, and says busy.
    pub(super) fn may_set_aside(&self, ask: &Ask) -> bool {
        self.ready(ask).any(|(id, job)| job.was_overtaken && !self.is_first(id))
    }

    /// The jobs that were asked for and may start, by group, in the order in which they must.
    pub(super) fn lines(&self, ask: &Ask) -> BTreeMap<Name, Vec<i64>> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, job) in self.ready(ask).filter(|&(id, _)| self.is_first(id)) {
            lines.entry(job.spec.group).or_default().push(id);
        }
        for line in lines.values_mut() {
            line.sort_by_key(|id| (Reverse(self.jobs[id].spec.priority), *id));
        }
        lines
    }

    fn ready(&self, ask: &Ask) -> impl Iterator<Item = (i64, &Job)> {
        self.jobs.iter().map(|(&id, job)| (id, job)).filter(|(_, Job { state, spec, .. })| {
            *state == State::Ready
                && spec.queue == ask.queue
                && (ask.kinds.is_empty() || ask.kinds.contains(&spec.kind))
        })
    }

    fn is_first(&self, id: i64) -> bool {
        self.first_in_sequence(id).is_none_or(|first| first == id)
    }

    /// The only job of this job's sequence that may run.
    pub(super) fn first_in_sequence(&self, id: i64) -> Option<i64> {
        let sequence_of = |Job { spec, .. }: &Job| spec.sequence.map(|key| (spec.queue, spec.group, key));
        let sequence = sequence_of(&self.jobs[&id])?;
        let members = self.jobs.iter().filter(|(_, job)| sequence_of(job) == Some(sequence) && job.is_in_sequence());
        members.min_by_key(|&(id, job)| (!job.has_started, id)).map(|(&id, _)| id)
    }

    pub(super) fn standing(&self, queue: Name, scope: Scope) -> Standing {
        let is_within = |group| scope == Scope::Queue || scope == Scope::Group(group);
        let running = self.running(|job, _| job.queue == queue && is_within(job.group));
        self.controls.standing(queue, scope, running.len())
    }

    /// How many of the group's jobs the claimer runs, and how many it may.
    fn on_worker(&self, holder: Holder, queue: Name, group: Name) -> (usize, usize) {
        let Holder::Worker { worker, .. } = holder else { return (0, usize::MAX) };
        let running = self.running(|job, running| job.queue == queue && job.group == group && running.is_of(worker));
        (running.len(), self.workers[worker].group_slots.filter(|_| group != NO_GROUP).unwrap_or(usize::MAX))
    }
}

impl Job {
    fn is_in_sequence(&self) -> bool {
        !matches!(self.state, State::Finished { .. }) || self.holds_sequence()
    }

    pub(super) fn holds_sequence(&self) -> bool {
        matches!(self.state, State::Finished { state: "dead", .. })
            && self.spec.sequence.is_some()
            && self.spec.kind == HOLDING_KIND
    }
}
