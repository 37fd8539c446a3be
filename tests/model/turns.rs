//! Whether groups get their turns. This knows nothing of accounts or of where a round stands, only who has been passed
//! over, and how much time a group can owe. All times are in ticks.

use std::collections::BTreeMap;

use crate::model::operation::Name;

/// A round that had begun without a group, one that the other may lag, and the two groups' own turns.
const SLACK: f64 = 4.0;
/// By then the jobs that started before their length was known have ended, and are paid for.
const STARTS_TO_SETTLE: usize = 20;

/// What one claim could certainly take of a group, and did.
#[derive(Debug)]
pub(crate) struct Share {
    pub(crate) could_start: usize,
    pub(crate) taken: usize,
    pub(crate) weight: usize,
    /// How long its running jobs have run, in sum.
    pub(crate) running_for: u32,
}

/// The turns of one queue's groups.
#[derive(Default)]
pub(crate) struct Turns {
    groups: BTreeMap<Name, Group>,
}

#[derive(Default)]
struct Group {
    starts: usize,
    weight: usize,
    heaviest: usize,
    longest_job: u32,
    /// The most that it can have been charged since it last had a turn that was due.
    owes: u32,
    /// The jobs that each other group has had since its last start, from the claimers of each set of kinds.
    overtaken_by: BTreeMap<&'static [Name], BTreeMap<Name, usize>>,
    /// The time that each other group has gained, for as long as this one has had a backlog and both their weights.
    behind: BTreeMap<Name, f64>,
}

impl Turns {
    pub(crate) fn note_end(&mut self, group: Name, ran: u32) {
        let group = self.groups.entry(group).or_default();
        group.longest_job = group.longest_job.max(ran);
        group.owes += ran;
    }

    /// Every start costs at least a tick over its group's weight. So a group with room waits only until the others have
    /// had the starts that its debt pays for. Headroom lets a group start out of turn.
    pub(crate) fn check_nobody_starves(
        &mut self,
        kinds: &'static [Name],
        shares: &BTreeMap<Name, Share>,
        has_headroom: bool,
    ) {
        for (&name, share) in shares {
            let group = self.groups.entry(name).or_default();
            group.heaviest = group.heaviest.max(share.weight);
        }
        let heaviest: BTreeMap<_, _> = self.groups.iter().map(|(&name, group)| (name, group.heaviest)).collect();
        for (name, group) in &mut self.groups {
            match shares.get(name) {
                Some(share) if share.taken > 0 => {
                    let charge = group.longest_job.max(1);
                    group.owes = if has_headroom { group.owes + charge * share.taken as u32 } else { charge };
                    group.overtaken_by.clear();
                }
                Some(share) if share.could_start > 0 && !has_headroom => {
                    for (&other, others_share) in shares {
                        let jobs = group.overtaken_by.entry(kinds).or_default().entry(other).or_default();
                        *jobs += others_share.taken;
                        let allowed = (f64::from(group.owes + share.running_for) + SLACK) * heaviest[other] as f64;
                        assert!(*jobs as f64 <= allowed, "group {other:?} got {jobs} jobs while {name:?} waited");
                    }
                }
                _ => drop(group.overtaken_by.remove(kinds)),
            }
        }
    }

    /// Where each of a group's jobs `takes` the same time, no group gains more than a job or so on one with a backlog.
    pub(crate) fn check_time_is_shared(&mut self, shares: &BTreeMap<Name, Share>, takes: impl Fn(Name) -> u32) {
        let mut times = BTreeMap::new();
        for (&name, share) in shares {
            let group = self.groups.entry(name).or_default();
            group.starts += share.taken;
            if std::mem::replace(&mut group.weight, share.weight) == share.weight && group.starts > STARTS_TO_SETTLE {
                times.insert(name, f64::from(takes(name)) * share.taken as f64 / share.weight as f64);
            }
        }
        for (&name, group) in &mut self.groups {
            let has_backlog = times.contains_key(name) && shares[name].taken < shares[name].could_start;
            group.behind.retain(|other, _| has_backlog && times.contains_key(other));
            for (&other, time) in times.iter().filter(|_| has_backlog) {
                let behind = group.behind.entry(other).or_default();
                *behind = (*behind + time - times[name]).max(0.0);
                let allowed = f64::from(takes(name) + takes(other)) + SLACK;
                assert!(*behind <= allowed, "group {other:?} has gained {behind} ticks on {name:?}");
            }
        }
    }
}
