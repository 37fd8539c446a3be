//! Declaring schedules, and turning their ticks into jobs.

use std::{collections::HashSet, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::Session;
use crate::{
    Error, Schedule,
    calls::{
        limits::Redeclared,
        schedule::plan::{self, Due, MOST_SCHEDULES, Plan, RETRY_AFTER},
    },
};

/// The valid schedules that a worker declares.
#[derive(Debug, Clone)]
pub struct DeclaredSchedules(Vec<Value>);

impl DeclaredSchedules {
    /// `None` if there are none.
    pub fn new(schedules: Vec<Schedule>) -> Result<Option<Self>, Error> {
        let definitions = schedules.into_iter().map(Schedule::into_definition).collect::<Result<Vec<_>, _>>()?;
        let mut seen = HashSet::new();
        if let Some(twice) = definitions.iter().find(|it| !seen.insert((it["group_key"].as_str(), it["name"].as_str())))
        {
            let message = format!("the schedule {} is declared twice: give each its own name", twice["name"]);
            return Err(Error::invalid(message));
        }
        Ok((!definitions.is_empty()).then_some(Self(definitions)))
    }

    pub(super) fn definitions(&self) -> &[Value] {
        &self.0
    }
}

/// What is to be done with a batch of due schedules.
#[derive(Debug)]
pub struct Plans {
    plans: Vec<Plan>,
    /// How long to wait if there is nothing to do. `None` if there are no schedules.
    pub rest: Option<Duration>,
}

impl Plans {
    /// Whether no schedule is due, but for those that someone else holds.
    pub fn is_empty(&self) -> bool {
        self.plans.is_empty()
    }
}

/// What came of following [`Plans`].
#[derive(Debug)]
pub struct Fired {
    /// Schedules that were still as they had been read, and have moved on.
    pub moved: u32,
    /// Those that could not be read, or whose job was refused.
    pub failures: Vec<ScheduleFailure>,
}

/// Why a schedule's tick has no job yet.
#[derive(Debug)]
#[expect(missing_docs, reason = "these are the fields of `ScheduleInfo`")]
pub struct ScheduleFailure {
    pub name: String,
    pub group: Option<String>,
    pub error: String,
}

impl ScheduleFailure {
    fn of(plan: Plan) -> Option<Self> {
        let group = Some(plan.row.group_key).filter(|key| !key.is_empty());
        Some(Self { name: plan.row.name, group, error: plan.error? })
    }
}

impl Session {
    /// Withdraws what departed workers declared, reads a batch of due schedules, and works out their ticks.
    pub async fn plan_ticks(&mut self) -> Result<Plans, Error> {
        #[derive(Deserialize)]
        struct Reply {
            now: String,
            schedules: Vec<Due>,
            batch_bytes: usize,
            rest_seconds: Option<f64>,
            changes: Vec<Redeclared>,
        }
        let reply: Reply = self.ask(&format!("select evenkeel._due_schedules({MOST_SCHEDULES})::text"), &[]).await?;
        reply.changes.iter().for_each(Redeclared::log);
        Ok(Plans {
            plans: plan::plan(reply.schedules, &reply.now, reply.batch_bytes)?,
            rest: reply.rest_seconds.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default()),
        })
    }

    /// Enqueues the jobs of the planned ticks, unless another worker has.
    pub async fn fire(&mut self, Plans { plans, .. }: Plans) -> Result<Fired, Error> {
        #[derive(Deserialize)]
        struct Reply {
            moved: u32,
            refusals: Vec<Plan>,
        }
        let sql = "select to_json(fired)::text from evenkeel._fire_schedules($1::jsonb, $2::float8) fired";
        let (json, retry_after) = (serde_json::json!(plans).to_string(), RETRY_AFTER.as_secs().to_string());
        let reply: Reply = self.ask(sql, &[json.as_str().into(), retry_after.as_str().into()]).await?;
        let failures = plans.into_iter().chain(reply.refusals).filter_map(ScheduleFailure::of).collect();
        Ok(Fired { moved: reply.moved, failures })
    }
}
