//! What a worker writes and reads of a running job's steps.

use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::StepKind;
use crate::{
    Client, Error, JobId, Param, Transaction,
    calls::manage::stale_claim,
    connection::transaction::{execute, query_json},
    types::{
        claimed::{Claimed, is_stale},
        json, validate,
    },
};

/// The most that the values of one job's steps, signals and children may have together.
pub const MOST_STORED_BYTES: u64 = 32 * 1024 * 1024;

/// A step to store, or a wait to begin.
#[derive(Debug)]
pub struct NewStep {
    /// The job.
    pub id: JobId,
    /// The claim under which it runs.
    pub claim: i64,
    /// Without one, nothing is stored, and the answer says whether the job has any steps.
    pub name: Option<String>,
    /// Which it is.
    pub kind: StepKind,
    /// A step's, as JSON.
    pub value: Option<String>,
    /// How long a step took, or how long a wait may.
    pub time: Duration,
}

/// What became of a [`NewStep`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Written {
    /// It is on disk.
    Stored,
    /// The same, and there is something to read: the wait is over, or the job has steps.
    Found,
    /// Someone holds the job's row just now, and nothing was stored.
    Busy,
    /// The claim no longer holds.
    Stale,
}

/// A step or a wait, as `_read_steps` writes it.
#[derive(Debug, Clone, Deserialize)]
pub struct StoredStep {
    /// Its name.
    pub name: String,
    /// Which it is.
    pub kind: StepKind,
    /// A step always is.
    pub is_over: bool,
    /// How many children it has.
    pub children: u64,
    /// What it counts towards [`MOST_STORED_BYTES`].
    pub bytes: u64,
    /// JSON. A sleep has none, and neither has a signal that has timed out.
    pub value: Option<String>,
}

/// Checks the name of a step or a wait.
pub fn validate_step_name(kind: StepKind, name: &str) -> Result<(), Error> {
    validate::name(if kind == StepKind::Signal { "signal" } else { "step" }, name)
}

/// A step's value as JSON that can be stored.
pub fn encode_step<T: Serialize + ?Sized>(name: &str, value: &T) -> Result<String, Error> {
    json::encode(value).map_err(|fault| Error::invalid(format!("the value of step {name:?} {fault}")))
}

/// The error names `what`, and the field that does not fit.
pub fn decode_stored<'a, T: Deserialize<'a>>(what: std::fmt::Arguments<'_>, text: &'a str) -> Result<T, Error> {
    serde_json::from_str(text).or_else(|_| json::decode(&what.to_string(), text))
}

/// Stores the steps of any jobs in one commit, and answers for each. It is safe to repeat.
pub async fn store_steps(client: &Client, steps: &[&NewStep]) -> Result<Vec<Written>, Error> {
    let sql = "select to_json(evenkeel._store_steps($1::bigint[], $2::bigint[], $3, $4, $5, $6::float8[]))::text";
    let ids = format!("{{{}}}", steps.iter().map(|step| step.id).format(","));
    let claims = format!("{{{}}}", steps.iter().map(|step| step.claim).format(","));
    let micros = steps.iter().map(|step| (validate::seconds(step.time) * 1e6).ceil() as u64);
    let seconds = format!("{{{}}}", micros.format_with(",", |micros, write| write(&format_args!("{micros}e-6"))));
    let names: Vec<_> = steps.iter().map(|step| step.name.as_deref()).collect();
    let kinds: Vec<_> = steps.iter().map(|step| Some(step.kind.as_str())).collect();
    let values: Vec<_> = steps.iter().map(|step| step.value.as_deref()).collect();
    let [names, kinds, values] = [&names, &kinds, &values].map(|column| Param::TextArray(Some(column)));
    let params = [ids.as_str().into(), claims.as_str().into(), names, kinds, values, seconds.as_str().into()];
    query_json(&mut client.database(), &client.sql(sql), &params).await
}

/// Stores a step in `transaction`, which may then be idle for `longest_idle`.
pub async fn complete_step(
    client: &Client,
    mut transaction: impl Transaction,
    step: &NewStep,
    longest_idle: Duration,
) -> Result<(), Error> {
    let sql = "select evenkeel._complete_step(
        $1::bigint, $2::bigint, $3, $4::json, $5::float8, make_interval(secs => $6::float8))::text";
    let (id, claim) = (step.id.to_string(), step.claim.to_string());
    let [took, idle] = [step.time, longest_idle].map(|time| validate::seconds(time).to_string());
    let (name, value) = (Param::Text(step.name.as_deref()), Param::Text(step.value.as_deref()));
    let params = [id.as_str().into(), claim.as_str().into(), name, value, took.as_str().into(), idle.as_str().into()];
    execute(&mut transaction, &client.sql(sql), &params).await.map_err(|error| explained(step.id, error))
}

/// The job's steps, or only the one that is named. `None` if they have more than [`MOST_STORED_BYTES`].
pub async fn read_steps(client: &Client, job: &Claimed, name: Option<&str>) -> Result<Option<Vec<StoredStep>>, Error> {
    let sql = "select evenkeel._read_steps($1::bigint, $2::bigint, $3, $4::bigint)";
    let (id, claim, most) = (job.id.to_string(), job.claim.to_string(), MOST_STORED_BYTES.to_string());
    let params = [id.as_str().into(), claim.as_str().into(), Param::Text(name), most.as_str().into()];
    query_json(&mut client.database(), &client.sql(sql), &params).await.map_err(|error| explained(job.id, error))
}

pub(super) fn explained(id: JobId, error: Error) -> Error {
    if is_stale(id, &error) { stale_claim(id) } else { error }
}
