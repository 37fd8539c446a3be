//! The model, on made-up answers.

use super::Model;
use crate::model::operation::{
    Answer, Ask, Control, Handed, KINDS, Name, NewJob, Operation, QUEUES, Rate, Scope, Setting, Status, Use,
};

const POOL: Name = "pool";

impl Model {
    /// Jobs from 1 on, each of a group and with a cost of one key, unless that is 0.
    fn with(setting: Setting, jobs: &[(Name, u32)]) -> Self {
        let job = |&(group, cost)| NewJob {
            queue: QUEUES[0],
            kind: KINDS[0],
            group,
            sequence: None,
            priority: 0,
            is_delayed: false,
            max_attempts: None,
            uses: [Use { resource: POOL, key: "a", cost }].into_iter().filter(|_| cost > 0).collect(),
        };
        let mut model = Self::default();
        model.apply(&Operation::Join { kinds: &KINDS, group_slots: None }, &Answer::Nothing);
        model.apply(&Operation::Control(Control::Set { queue: POOL, scope: Scope::Groups, setting }), &Answer::Nothing);
        let ids = (1..=jobs.len() as i64).collect();
        model.apply(&Operation::Enqueue(jobs.iter().map(job).collect()), &Answer::Ids(ids));
        model
    }

    fn handed(&self, jobs: &[i64]) -> Vec<Handed> {
        jobs.iter().map(|&job| Handed { job, claim: self.claims.len() as i64 + 1, attempt: 1 }).collect()
    }

    fn hands_out(mut self, want: usize, jobs: &[i64]) -> Self {
        let answer = Answer::Claimed { recorded: 0, status: Status::Done, jobs: self.handed(jobs), next_due: None };
        self.apply(&Operation::Fetch(Ask { want, spare: want, ..Ask::all(QUEUES[0]) }), &answer);
        self
    }

    fn drains(mut self, jobs: &[i64]) {
        self.apply(&Operation::Drain { worker: 0, call: 1 }, &Answer::Drained(vec![(QUEUES[0], self.handed(jobs))]));
    }
}

fn limit(limit: u32) -> Setting {
    Setting::Concurrency(Some(limit))
}

#[test]
#[should_panic = "job 2 started with"]
fn costs_count_against_a_keys_limit_across_groups_and_claims() {
    Model::with(limit(3), &[("a", 2), ("b", 2)]).hands_out(1, &[1]).hands_out(1, &[2]);
}

#[test]
#[should_panic = "job 2 started with"]
fn costs_count_against_a_keys_rate() {
    Model::with(Setting::Rate(Some(Rate { claims: 1, burst: 3 })), &[("a", 2), ("b", 2)]).hands_out(2, &[1, 2]);
}

#[test]
#[should_panic = "left job 2"]
fn a_full_key_may_not_hold_up_a_job_that_does_not_use_it() {
    Model::with(limit(0), &[("a", 1), ("a", 0)]).hands_out(1, &[]);
}

#[test]
#[should_panic = "job 2 has passed job 1"]
fn a_flow_keeps_its_order() {
    Model::with(limit(1), &[("a", 1), ("a", 1)]).hands_out(1, &[2]);
}

#[test]
fn a_cheap_job_may_wait_behind_a_costly_one() {
    Model::with(limit(3), &[("a", 1), ("b", 3), ("c", 1)]).drains(&[1]);
}

#[test]
#[should_panic = "job 3 is stranded"]
fn no_job_may_wait_behind_one_that_can_never_fit() {
    Model::with(limit(3), &[("a", 1), ("b", 4), ("c", 1)]).drains(&[1]);
}

#[test]
#[should_panic = "group \"a\" got 5 jobs while \"b\" waited"]
fn a_group_with_room_may_not_starve() {
    let jobs: Vec<_> = [("a", 0); 9].into_iter().chain([("b", 0)]).collect();
    (1..=9).fold(Model::with(limit(1), &jobs), |model, job| model.hands_out(1, &[job]));
}

#[test]
#[should_panic = "group \"ab\" has gained"]
fn equal_starts_are_no_equal_shares_of_time() {
    let model = Model::with(limit(1), &[("", 0), ("ab", 0)].repeat(40));
    (1..=80).fold(Model { has_steady_jobs: true, ..model }, |model, job| model.hands_out(1, &[job]));
}
