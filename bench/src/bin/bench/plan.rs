//! Which workloads run, with whom, and in what order.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::{contestant::Contestant, workload::Workload, workloads};

/// One workload and those who are entered for it.
pub(crate) struct Heat {
    pub(crate) workload: &'static Workload,
    pub(crate) contestants: BTreeSet<Contestant>,
}

impl Heat {
    /// Everyone runs once before anyone runs again, so that a machine's drift falls on all alike.
    pub(crate) fn turns(&self, rounds: u32) -> impl Iterator<Item = (u32, Contestant)> {
        let rounds = if self.workload.runs_once { 1 } else { rounds };
        (1..=rounds).flat_map(move |round| {
            let able = self.contestants.iter().filter(|&&contestant| self.workload.rules_out(contestant).is_none());
            able.map(move |&contestant| (round, contestant))
        })
    }
}

/// The named workloads, and for Evenkeel also those that they are a ratio to.
pub(crate) fn plan(names: &[String], entered: &[Contestant]) -> Result<Vec<Heat>> {
    for name in names {
        let is_known = workloads::ALL.iter().any(|workload| workload.answers_to(name));
        ensure!(is_known, "there is no workload {name:?}: --list names them");
    }
    let is_named = |workload: &Workload| names.is_empty() || names.iter().any(|name| workload.answers_to(name));
    let is_baseline =
        |name| workloads::ALL.iter().any(|workload| is_named(workload) && workload.baseline == Some(name));
    let heats = workloads::ALL.iter().map(|workload| {
        let takes_part = |contestant: &Contestant| match contestant {
            Contestant::Evenkeel => is_named(workload) || is_baseline(workload.name),
            _ => is_named(workload) && workload.has_peers(),
        };
        Heat { workload, contestants: entered.iter().copied().filter(takes_part).collect() }
    });
    let heats: Vec<_> = heats.filter(|heat| !heat.contestants.is_empty()).collect();
    ensure!(!heats.is_empty(), "only Evenkeel runs these workloads: add it to --contestants");
    Ok(heats)
}

/// Everyone who has a turn.
pub(crate) fn contestants(heats: &[Heat]) -> BTreeSet<Contestant> {
    heats.iter().flat_map(|heat| heat.turns(1)).map(|(_, contestant)| contestant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Contestant::{Evenkeel, PgBoss};

    fn turns(name: &str, rounds: u32) -> Vec<(&'static str, Contestant)> {
        let heats = plan(&[name.to_owned()], &Contestant::ALL).unwrap();
        heats.iter().flat_map(|heat| heat.turns(rounds).map(|(_, who)| (heat.workload.name, who))).collect()
    }

    #[test]
    fn those_who_can_take_turns() {
        assert_eq!(turns("tenants4", 2), [Evenkeel, PgBoss, Evenkeel, PgBoss].map(|who| ("tenants4", who)));
    }

    #[test]
    fn evenkeel_alone_runs_a_baseline_that_was_not_named() {
        assert_eq!(turns("size-history", 1), [("tenants", Evenkeel), ("size-history", Evenkeel)]);
    }

    #[test]
    fn a_baseline_runs_before_its_ratios() {
        for (position, workload) in workloads::ALL.iter().enumerate() {
            let earlier = &workloads::ALL[..position];
            assert!(workload.baseline.is_none_or(|name| earlier.iter().any(|other| other.name == name)));
        }
    }

    #[test]
    fn an_unknown_workload_and_an_empty_plan_are_refused() {
        assert!(plan(&["tenant".to_owned()], &Contestant::ALL).is_err());
        assert!(plan(&["steady".to_owned()], &[PgBoss]).is_err());
    }
}
