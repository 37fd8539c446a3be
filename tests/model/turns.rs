//! Whether groups take turns. This knows nothing of where a round stands, only who has been passed over.

use std::collections::BTreeMap;

use crate::operation::Name;

/// What one claim could take of a group, and did.
#[derive(Debug)]
pub(crate) struct Share {
    pub(crate) could_start: usize,
    pub(crate) taken: usize,
    pub(crate) oldest_ready: i64,
}

/// The turns of those who claim one set of kinds from one queue.
#[derive(Default)]
pub(crate) struct Turns(BTreeMap<Name, Wait>);

#[derive(Default)]
struct Wait {
    /// The last job id at the group's last turn.
    served_at: i64,
    /// The jobs that each other group has had since.
    overtaken_by: BTreeMap<Name, usize>,
}

impl Turns {
    /// Between two turns of a group, every other gets at most one. A group with only new jobs may have to
    /// let the current round end first, so then they get two.
    pub(crate) fn check_sweep(&mut self, shares: &BTreeMap<Name, Share>, last_id: i64) {
        check_evenness(shares, 2);
        self.0.retain(|group, _| shares.contains_key(group));
        for (&group, share) in shares {
            let wait = self.0.entry(group).or_default();
            if share.taken > 0 {
                *wait = Wait { served_at: last_id, ..Wait::default() };
                continue;
            }
            let allowed = if share.oldest_ready <= wait.served_at { 1 } else { 2 };
            for (&other, others_share) in shares {
                let jobs = wait.overtaken_by.entry(other).or_default();
                *jobs += others_share.taken;
                assert!(*jobs <= allowed, "group {other:?} got {jobs} jobs while {group:?} waited for its turn");
            }
            // Whether it still belongs to this round must not depend on a job that comes back later.
            if allowed == 2 {
                wait.served_at = 0;
            }
        }
    }
}

/// Within one claim, no group gets more than `lead` jobs beyond one that could have had more.
pub(crate) fn check_evenness(shares: &BTreeMap<Name, Share>, lead: usize) {
    let most = shares.values().map(|share| share.taken).max().unwrap_or(0);
    for (group, share) in shares.iter().filter(|(_, share)| share.taken < share.could_start) {
        assert!(most <= share.taken + lead, "group {group:?} got too little of one claim: {shares:?}");
    }
}
