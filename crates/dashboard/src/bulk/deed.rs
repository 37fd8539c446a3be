//! What the answer to a question sets going.

use std::time::Duration;

use axum::http::StatusCode;
use evenkeel_core::{Client, JobId, Rescue};

use super::{JobsChange, KindMove, Tally, Verb, ids};
use crate::{change::Done, fault::Fault, page::Page, params::Params, site::Site, text};

pub(super) enum Deed {
    /// Of those jobs that the question has counted.
    Change(Box<JobsChange>, Vec<JobId>),
    Move(KindMove),
    Rescue {
        worker: i64,
    },
}

impl Deed {
    pub(super) async fn read(site: &Site, page: Page, params: &Params, fields: &Params) -> Result<Self, Fault> {
        Ok(match (page, fields.require("action")?) {
            (Page::Jobs, action) => {
                let change = JobsChange::read(site, Verb::of_action(action)?, params, fields).await?;
                Self::Change(Box::new(change), ids::read(fields.require("jobs")?)?)
            }
            (Page::Queue, "move") => Self::Move(KindMove::read(site, params, fields).await?),
            (Page::Workers, "rescue") => Self::Rescue { worker: fields.worker_id("worker")? },
            (_, action) => return Err(Fault::unknown_action(action)),
        })
    }

    pub(super) fn subject(&self) -> String {
        let phrase = match self {
            Self::Change(change, ids) => {
                format!("{} {} ({})", change.verb.action(), text::plural(ids.len() as u64, "job"), change.filter)
            }
            Self::Move(kinds) => kinds.phrase(),
            Self::Rescue { worker } => format!("rescue the jobs of worker {worker}"),
        };
        format!("The request to {phrase}")
    }

    /// How long it may keep its page waiting. One that takes longer reports on every page.
    pub(super) fn patience(&self) -> Duration {
        match self {
            // It waits for a missed renewal, which takes up to 6 s with the default lease.
            Self::Rescue { .. } => Duration::from_secs(8),
            Self::Change(..) | Self::Move(_) => Duration::from_secs(2),
        }
    }

    /// What follows the subject if it fails.
    pub(super) fn failure(&self) -> &'static str {
        match self {
            Self::Change(..) => "was cut short, so ask again for the rest",
            Self::Move(_) | Self::Rescue { .. } => "has failed",
        }
    }

    /// Gives `report` the number of jobs that are changed so far, if it counts them.
    pub(super) async fn run(self, client: &Client, report: impl Fn(u64) + Send + Sync) -> Result<Done, Fault> {
        match self {
            Self::Change(change, ids) => {
                let asked = ids.len() as u64;
                report(0);
                let done = change.of_all().only(ids).on_progress(|so_far| report(so_far.jobs())).await?;
                Ok(Done::Many(Tally::new(change.verb, asked, done)))
            }
            Self::Move(kinds) => {
                client.queue(&kinds.from).move_kinds(&kinds.kinds, &kinds.to.name).await?;
                Ok(Done::One(if kinds.is_end() { "move-ended" } else { "moved" }))
            }
            Self::Rescue { worker } => match client.rescue_worker(worker).await? {
                Rescue::Rescued => Ok(Done::One("rescued")),
                Rescue::NotFound => Err(Fault::no_worker(worker)),
                _ => Err(Fault::new(
                    StatusCode::CONFLICT,
                    format!("worker {worker} has just renewed its lease, so it is alive. Nothing was changed"),
                )),
            },
        }
    }
}
