//! What a claim must hand out.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Holder, Model, Running, State};
use crate::{
    operation::{Ask, Handed, NO_GROUP, Name, Scope, declared_attempts},
    turns::{Share, check_evenness},
};

/// For a fetch that names no kind, and so knows no declaration.
const DEFAULT_ATTEMPTS: u32 = 20;

impl Model {
    pub(super) fn claim(&mut self, ask: &Ask, holder: Holder, handed: &[Handed]) {
        let mut shares = BTreeMap::new();
        for (group, line) in self.lines(ask) {
            let taken: Vec<_> = handed.iter().map(|it| it.job).filter(|id| self.jobs[id].spec.group == group).collect();
            let room = self.room(ask.queue, group);
            assert!(taken.len() <= room, "group {group:?} has room for {room}, and got {taken:?}");
            assert!(line.starts_with(&taken), "group {group:?} got {taken:?}, and its line is {line:?}");
            if room > 0 {
                let oldest_ready = *line.iter().min().unwrap();
                shares.insert(group, Share { could_start: room.min(line.len()), taken: taken.len(), oldest_ready });
            }
        }
        let could_start = shares.values().map(|share| share.could_start).sum();
        assert_eq!(handed.len(), ask.want.min(could_start), "jobs handed out, of {shares:?}");
        assert_eq!(handed.len(), shares.values().map(|share| share.taken).sum::<usize>(), "jobs that were asked for");

        match ask.only_groups {
            Some(_) => check_evenness(&shares, 1),
            None => self.turns.entry((ask.queue, ask.kinds)).or_default().check_sweep(&shares, self.last_id),
        }

        let last_claim = self.claims.last().map_or(0, |&(_, claim, _)| claim);
        for &Handed { job: id, claim, attempt } in handed {
            assert!(claim > last_claim, "tokens must rise");
            let job = self.jobs.get_mut(&id).unwrap();
            job.attempt += 1;
            assert_eq!(attempt, job.attempt, "the attempt of job {id}");
            let declared = if ask.kinds.is_empty() { DEFAULT_ATTEMPTS } else { declared_attempts(job.spec.kind) };
            let max_attempts = job.spec.max_attempts.unwrap_or(declared);
            job.state =
                State::Running(Running { claim, holder, max_attempts, is_cancelling: false, has_expired: false });
            self.claims.push((id, claim, holder));
        }
    }

    /// The ready jobs that were asked for, by group, in the order in which they must start.
    fn lines(&self, ask: &Ask) -> BTreeMap<Name, Vec<i64>> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (&id, job) in self.jobs.iter().filter(|(_, job)| job.state == State::Ready) {
            if job.spec.queue == ask.queue
                && (ask.kinds.is_empty() || ask.kinds.contains(&job.spec.kind))
                && ask.only_groups.as_ref().is_none_or(|groups| groups.contains(&job.spec.group))
            {
                lines.entry(job.spec.group).or_default().push(id);
            }
        }
        for line in lines.values_mut() {
            line.sort_by_key(|id| (Reverse(self.jobs[id].spec.priority), *id));
        }
        lines
    }

    fn room(&self, queue: Name, group: Name) -> usize {
        let scopes = [Scope::Group(group), Scope::Queue, Scope::Declared];
        let limit = scopes.into_iter().find_map(|scope| self.limits.get(&(queue, scope))).filter(|_| group != NO_GROUP);
        let running = self.running(|job, _| job.queue == queue && job.group == group).len();
        limit.map_or(usize::MAX, |&limit| (limit as usize).saturating_sub(running))
    }
}
