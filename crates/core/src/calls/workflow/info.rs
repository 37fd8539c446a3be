use std::{collections::HashMap, fmt, time::SystemTime};

use serde::Deserialize;

use crate::{Error, Figure, JobHandle, JobState, connection::transaction::query_json, types::time};

impl JobHandle {
    /// The job's steps and waits, and how its children stand. It is empty for any other job, and if there is no such job.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn example(client: Client) -> Result<(), BoxError> {
    /// let workflow = client.job(42).workflow().await?;
    /// for step in workflow.steps() {
    ///     println!("{step}");
    /// }
    /// println!("{} of its children are dead", workflow.children(JobState::Dead));
    /// # Ok(()) }
    /// ```
    pub async fn workflow(&self) -> Result<WorkflowInfo, Error> {
        let (sql, id) = (self.client.sql("select evenkeel._workflow_info($1::bigint)::text"), self.id.to_string());
        query_json(&mut self.client.database(), &sql, &[id.as_str().into()]).await
    }
}

/// A job's steps and children, as they were when they were read.
#[derive(Debug, Clone, Deserialize)]
pub struct WorkflowInfo {
    steps: Vec<StepInfo>,
    succeeded: u64,
    /// The children whose parent has no result of theirs, or a failure.
    others: HashMap<JobState, u64>,
    is_exact: bool,
}

impl WorkflowInfo {
    /// Its stored steps and its waits, in the order in which they began.
    pub fn steps(&self) -> &[StepInfo] {
        &self.steps
    }

    /// Its children in this state. Of those that have not succeeded, up to 10,000 are counted.
    pub fn children(&self, state: JobState) -> Figure {
        let succeeded = if state == JobState::Succeeded { self.succeeded } else { 0 };
        let value = succeeded + self.others.get(&state).copied().unwrap_or_default();
        Figure { value, is_exact: self.is_exact || state == JobState::Succeeded }
    }
}

/// Which sort of step or wait one is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepKind {
    /// From `ctx.step`.
    Step,
    /// From `ctx.sleep`.
    Sleep,
    /// From `ctx.signal`.
    Signal,
    /// From `ctx.children` or `ctx.children_settled`.
    Children,
    /// The wait for the job's prerequisites, before its first start.
    After,
}

impl StepKind {
    /// The word for it in SQL.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Step => "step",
            Self::Sleep => "sleep",
            Self::Signal => "signal",
            Self::Children => "children",
            Self::After => "after",
        }
    }
}

/// One stored step, or one wait. It is displayed as its name and what came of it.
#[derive(Debug, Clone, Deserialize)]
pub struct StepInfo {
    name: Option<String>,
    kind: StepKind,
    #[serde(with = "time::required")]
    began_at: SystemTime,
    #[serde(with = "time::optional")]
    ended_at: Option<SystemTime>,
    #[serde(with = "time::optional")]
    until: Option<SystemTime>,
    jobs: Option<u64>,
    timed_out: bool,
    preview: Option<String>,
}

impl StepInfo {
    /// The name that the handler gave it. The wait for prerequisites has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Which sort it is.
    pub fn kind(&self) -> StepKind {
        self.kind
    }

    /// When it began.
    pub fn began_at(&self) -> SystemTime {
        self.began_at
    }

    /// When the step was stored, or the job went on from the wait.
    pub fn ended_at(&self) -> Option<SystemTime> {
        self.ended_at
    }

    /// When a sleep ends, or the wait for a signal times out.
    pub fn until(&self) -> Option<SystemTime> {
        self.until
    }

    /// How many children or prerequisites it is for.
    pub fn jobs(&self) -> u64 {
        self.jobs.unwrap_or_default()
    }

    /// Whether it is a wait for a signal that has timed out.
    pub fn has_timed_out(&self) -> bool {
        self.timed_out
    }

    /// The first 200 characters of a step's or a signal's JSON. The view `steps` has all of it.
    pub fn preview(&self) -> Option<&str> {
        self.preview.as_deref()
    }

    /// What came of it, or what it waits for, in a few words.
    pub fn summary(&self) -> String {
        let until = self.until.map(|time| format!(" until {}", humantime::format_rfc3339_seconds(time)));
        let (until, jobs) = (until.unwrap_or_default(), self.jobs());
        match (self.kind, self.preview()) {
            (StepKind::Signal, Some(value)) => format!("got the signal {value}"),
            (_, Some(value)) => format!("returned {value}"),
            (StepKind::Signal, None) if self.timed_out => "timed out without the signal".to_owned(),
            (StepKind::Signal, None) => format!("waits for the signal{until}"),
            (StepKind::Children, None) => format!("{jobs} {}", if jobs == 1 { "child" } else { "children" }),
            (StepKind::After, None) => format!("after {jobs} other {}", if jobs == 1 { "job" } else { "jobs" }),
            (StepKind::Step | StepKind::Sleep, None) => format!("a sleep{until}"),
        }
    }
}

impl fmt::Display for StepInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().map_or(Ok(()), |name| write!(f, "{name:?}: "))?;
        f.write_str(&self.summary())
    }
}
