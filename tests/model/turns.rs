//! Whether groups take turns, each of as many starts as its weight. This knows nothing of where a round stands, only
//! who has been passed over.

use std::{collections::BTreeMap, mem};

use crate::model::operation::Name;

/// What one claim could take of a group, and did.
#[derive(Debug)]
pub(crate) struct Share {
    pub(crate) could_start: usize,
    pub(crate) taken: usize,
    pub(crate) weight: usize,
    pub(crate) oldest_ready: i64,
}

/// The turns of those who share a round.
#[derive(Default)]
pub(crate) struct Turns {
    waits: BTreeMap<Name, Wait>,
    /// Each group's highest weight since slots were last left over. It may still be owed a turn of that size.
    heaviest: BTreeMap<Name, usize>,
}

#[derive(Default)]
struct Wait {
    /// The last job id at the group's last turn.
    served_at: i64,
    oldest_ready: i64,
    /// The jobs that each other group has had since.
    overtaken_by: BTreeMap<Name, usize>,
    /// How many turns each other group has gained, for as long as this one has had a backlog and this `weight`.
    behind: BTreeMap<Name, f64>,
    weight: usize,
}

impl Turns {
    /// Between two turns of a group, every other gets at most one, and one with a weight also what it was owed. A group
    /// with only new jobs may have to let the current round end first, so then they get one more.
    pub(crate) fn check_sweep(&mut self, shares: &BTreeMap<Name, Share>, last_id: i64, has_slots_left: bool) {
        for (&group, share) in shares {
            let heaviest = self.heaviest.entry(group).or_default();
            *heaviest = share.weight.max(*heaviest);
        }
        let owed_turns = |group: Name| usize::from(self.heaviest.get(group).is_some_and(|&weight| weight > 1));
        check_evenness(shares, |group, _| (2 + owed_turns(group), self.heaviest[group]));

        self.waits.retain(|group, _| shares.get(group).is_some_and(|share| share.could_start > 0));
        for (&group, share) in shares.iter().filter(|(_, share)| share.could_start > 0) {
            let wait = self.waits.entry(group).or_default();
            let is_new = share.oldest_ready > wait.served_at;
            // The job that was waiting has been cancelled, or has started in another round.
            if mem::replace(&mut wait.oldest_ready, share.oldest_ready) < share.oldest_ready {
                wait.overtaken_by.clear();
            }

            if is_new || share.taken == share.could_start || share.weight != wait.weight {
                (wait.behind, wait.weight) = (BTreeMap::new(), share.weight);
            } else {
                for (&other, others_share) in shares {
                    *wait.behind.entry(other).or_default() += turns(others_share.taken, self.heaviest[other]);
                }
                for (&other, behind) in &mut wait.behind {
                    *behind = (*behind - turns(share.taken, share.weight)).max(0.0);
                    let allowed = (1 + owed_turns(other)) as f64;
                    assert!(*behind < allowed + 1e-6, "group {other:?} has gained {behind} turns on {group:?}");
                }
            }

            if share.taken > 0 {
                (wait.served_at, wait.overtaken_by) = (last_id, BTreeMap::new());
                continue;
            }
            for (&other, others_share) in shares {
                let jobs = wait.overtaken_by.entry(other).or_default();
                *jobs += others_share.taken;
                let allowed = (1 + usize::from(is_new) + owed_turns(other)) * self.heaviest[other];
                assert!(*jobs <= allowed, "group {other:?} got {jobs} jobs while {group:?} waited for its turn");
            }
            // Whether it still belongs to this round must not depend on a job that comes back later.
            if is_new {
                wait.served_at = 0;
            }
        }
        if has_slots_left {
            self.heaviest.clear();
        }
    }
}

/// Within one claim, no group gets too many turns beyond one that could have had more. `allowance` says how many a
/// group may, and of how many starts.
pub(crate) fn check_evenness(shares: &BTreeMap<Name, Share>, allowance: impl Fn(Name, &Share) -> (usize, usize)) {
    for (group, share) in shares.iter().filter(|(_, share)| share.taken < share.could_start) {
        for (&other, others_share) in shares {
            let (lead, weight) = allowance(other, others_share);
            let is_even = others_share.taken <= (share.taken / share.weight + lead) * weight;
            assert!(is_even, "group {group:?} got too little of one claim beside {other:?}: {shares:?}");
        }
    }
}

fn turns(jobs: usize, weight: usize) -> f64 {
    jobs as f64 / weight as f64
}
