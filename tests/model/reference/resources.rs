//! What resources let start. Lines and grants decide which flow gets a key that is short, and the model does not follow
//! them. It checks that no key is overdrawn, and that once the claims have run their course no job waits without a cause.

use super::{Job, Model, State, controls::Standing};
use crate::model::operation::{Ask, Name, QUEUES, Scope, Use};

impl Model {
    /// Takes from the keys of a job that is about to start.
    pub(super) fn charge_keys(&mut self, id: i64) {
        for used in self.jobs[&id].spec.uses.clone() {
            let room = self.key_standing(&used).room;
            assert!(used.cost as usize <= room, "job {id} started with {used:?}, which has room for {room}");
            self.controls.charge(used.resource, Scope::Group(used.key), used.cost);
        }
    }

    /// Before a claim: notes the keys at which a line may form, and the jobs that may be moved out of their flows.
    pub(super) fn note_shortages(&mut self) {
        let ready = || self.jobs.iter().filter(|(_, job)| job.state == State::Ready);
        let uses = || ready().flat_map(|(_, job)| &job.spec.uses);
        let demand = |of: &Use| uses().filter(|used| used.has_key_of(of)).map(|used| used.cost as usize).sum::<usize>();
        let short: Vec<_> = uses().filter(|used| demand(used) > self.key_standing(used).room).copied().collect();
        let oversized: Vec<_> = ready().filter(|(_, job)| self.is_oversized(job)).map(|(&id, _)| id).collect();
        self.ever_short.extend(short.iter().map(|used| (used.resource, used.key)));
        self.ever_oversized.extend(oversized);
    }

    /// Such a job must be treated just like one that uses nothing.
    pub(super) fn is_uncontended(&self, id: i64) -> bool {
        self.jobs[&id].spec.uses.iter().all(|used| !self.ever_short.contains(&(used.resource, used.key)))
    }

    /// Whether `later` must not pass `earlier`, which comes before it in their group.
    pub(super) fn must_follow(&self, later: i64, earlier: i64) -> bool {
        let was_oversized = [earlier, later].iter().any(|id| self.ever_oversized.contains(id));
        self.is_uncontended(earlier) || (self.are_of_one_flow(earlier, later) && !was_oversized)
    }

    /// The first job of a flow may wait only for room, or behind one that needs more of a key and lacks nothing else for good.
    pub(super) fn check_nothing_is_stranded(&self) {
        let mut firsts = Vec::new();
        for queue in QUEUES.into_iter().filter(|queue| self.standing(queue, Scope::Queue).room > 0) {
            for (group, mut line) in self.lines(&Ask::all(queue)) {
                line.retain(|id| !self.is_oversized(&self.jobs[id]));
                for (place, &id) in line.iter().enumerate() {
                    let ahead = || line[..place].iter().filter(|&&earlier| self.are_of_one_flow(earlier, id));
                    let may_be_first = !ahead().any(|&earlier| self.must_follow(id, earlier));
                    if may_be_first && self.standing(queue, Scope::Group(group)).room > 0 {
                        firsts.push((id, &self.jobs[&id].spec.uses, ahead().count() == 0));
                    }
                }
            }
        }
        let fits = |used: &Use| used.cost as usize <= self.key_standing(used).room;
        let reserving = firsts.iter().filter(|(_, uses, _)| !uses.iter().any(|used| self.key_standing(used).is_held));
        let reserved: Vec<_> = reserving.flat_map(|(_, uses, _)| uses.iter()).filter(|used| !fits(used)).collect();
        for (id, uses, is_first) in &firsts {
            let must_wait = |used: &Use| !fits(used) || reserved.iter().any(|other| other.has_key_of(used));
            assert!(!is_first || uses.iter().any(must_wait), "job {id} is stranded, with room for all of {uses:?}");
        }
    }

    fn are_of_one_flow(&self, one: i64, other: i64) -> bool {
        let flow = |id| -> (Name, Vec<_>) {
            let spec = &self.jobs[&id].spec;
            (spec.kind, spec.uses.iter().map(|used| (used.resource, used.key)).collect())
        };
        flow(one) == flow(other)
    }

    fn is_oversized(&self, job: &Job) -> bool {
        job.spec.uses.iter().any(|used| used.cost > self.key_standing(used).most_cost)
    }

    fn key_standing(&self, of: &Use) -> Standing {
        let running = self.jobs.values().filter(|job| matches!(job.state, State::Running(_)));
        let held = running.flat_map(|job| &job.spec.uses).filter(|used| used.has_key_of(of));
        let key = self.controls.standing(of.resource, Scope::Group(of.key), held.map(|it| it.cost as usize).sum());
        let is_paused = self.controls.standing(of.resource, Scope::Queue, 0).is_held;
        if is_paused { Standing { room: 0, is_held: true, ..key } } else { key }
    }
}
