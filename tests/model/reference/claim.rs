//! What a claim must hand out.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Holder, Job, Model, Running, State, controls::Standing};
use crate::model::{
    operation::{Ask, HOLDING_KIND, Handed, NO_GROUP, Name, Scope, declared_attempts},
    turns::{Share, check_evenness},
};

/// For a fetch that names no kind, unless a declaration is stored.
const DEFAULT_ATTEMPTS: u32 = 20;

impl Model {
    /// Returns within how many days the claimer must be told to come back, if time alone keeps a slot unused.
    pub(super) fn claim(&mut self, ask: &Ask, holder: Holder, handed: &[Handed]) -> Option<u32> {
        let queue = self.standing(ask, Scope::Queue);
        let want = ask.want.min(queue.room);
        // Room that is scarce is for whichever group is next.
        let only_groups = ask.only_groups.as_ref().filter(|_| !queue.is_scarce);
        let own_round = match holder {
            Holder::Worker { worker, .. } => self.workers[worker].group_slots.map(|_| worker),
            Holder::Fetch => None,
        };

        let mut shares = BTreeMap::new();
        for (group, line) in self.lines(ask) {
            let taken: Vec<_> = handed.iter().map(|it| it.job).filter(|id| self.jobs[id].spec.group == group).collect();
            // A claim that wakes a group looks at it unasked.
            let was_woken = !taken.is_empty() && self.ever_held.contains(&(ask.queue, group));
            if only_groups.is_some_and(|groups| !groups.contains(&group)) && !was_woken {
                continue;
            }
            let Standing { room, weight, .. } = self.standing(ask, Scope::Group(group));
            let room = room.min(own_round.map_or(usize::MAX, |worker| self.own_room(worker, ask.queue, group)));
            assert!(taken.len() <= room, "group {group:?} has room for {room}, and got {taken:?}");
            assert!(line.starts_with(&taken), "group {group:?} got {taken:?}, and its line is {line:?}");
            let oldest_ready = *line.iter().min().unwrap();
            shares.insert(group, Share { could_start: room.min(line.len()), taken: taken.len(), weight, oldest_ready });
        }
        let could_start = shares.values().map(|share| share.could_start).sum();
        assert_eq!(handed.len(), want.min(could_start), "jobs handed out, with room for {want}, of {shares:?}");
        assert_eq!(handed.len(), shares.values().map(|share| share.taken).sum::<usize>(), "jobs that were asked for");

        let (is_sweep, has_slots_left) = (only_groups.is_none(), handed.len() < want);
        if is_sweep {
            let turns = self.turns.entry((ask.queue, ask.kinds, own_round)).or_default();
            turns.check_sweep(&shares, self.last_id, has_slots_left);
        } else {
            check_evenness(&shares, |_, share| (1, share.weight));
        }
        self.start(ask, holder, handed);

        let waiting = self.lines(ask).into_keys().map(|group| self.standing(ask, Scope::Group(group)).held_for_days);
        let of_groups = waiting.flatten().min().filter(|_| is_sweep && has_slots_left);
        of_groups.or(self.standing(ask, Scope::Queue).held_for_days)
    }

    fn start(&mut self, ask: &Ask, holder: Holder, handed: &[Handed]) {
        let last_claim = self.claims.last().map_or(0, |&(_, claim, _)| claim);
        for &Handed { job: id, claim, attempt } in handed {
            assert!(claim > last_claim, "tokens must rise");
            let job = self.jobs.get_mut(&id).unwrap();
            job.attempt += 1;
            job.has_started = true;
            assert_eq!(attempt, job.attempt, "the attempt of job {id}");
            let is_unknown = ask.kinds.is_empty() && job.spec.kind != HOLDING_KIND;
            let declared = if is_unknown { DEFAULT_ATTEMPTS } else { declared_attempts(job.spec.kind) };
            let max_attempts = job.spec.max_attempts.unwrap_or(declared);
            job.state =
                State::Running(Running { claim, holder, max_attempts, is_cancelling: false, has_expired: false });
            self.claims.push((id, claim, holder));
            self.controls.charge(ask.queue, Scope::Queue);
            self.controls.charge(ask.queue, Scope::Group(job.spec.group));
        }
    }

    pub(super) fn note_held_groups(&mut self) {
        for Job { spec, .. } in self.jobs.values() {
            if self.controls.standing(spec.queue, Scope::Group(spec.group), 0, 0).is_held {
                self.ever_held.insert((spec.queue, spec.group));
            }
        }
    }

    /// A claim that meets only jobs which a retry has overtaken in their sequence sets them aside, and says busy.
    pub(super) fn may_set_aside(&self, ask: &Ask) -> bool {
        self.ready(ask).any(|(id, job)| job.was_overtaken && !self.is_first(id))
    }

    /// The jobs that were asked for and may start, by group, in the order in which they must.
    fn lines(&self, ask: &Ask) -> BTreeMap<Name, Vec<i64>> {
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

    fn standing(&self, ask: &Ask, scope: Scope) -> Standing {
        let is_within = |group| scope == Scope::Queue || scope == Scope::Group(group);
        let running = self.running(|job, _| job.queue == ask.queue && is_within(job.group));
        self.controls.standing(ask.queue, scope, running.len(), ask.want)
    }

    fn own_room(&self, worker: usize, queue: Name, group: Name) -> usize {
        let running = self.running(|job, running| job.queue == queue && job.group == group && running.is_of(worker));
        let slots = self.workers[worker].group_slots.filter(|_| group != NO_GROUP);
        slots.map_or(usize::MAX, |slots| slots.saturating_sub(running.len()))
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
