//! The fields that give jobs another priority, time or queue.

use std::time::Duration;

use evenkeel_core::JobEdit;

use crate::{fault::Fault, params::Params, site::Site};

const QUEUES_NAMED: usize = 10;

/// What is to change of one waiting job, or of many.
#[derive(Default)]
pub(crate) struct Edit {
    pub(crate) priority: Option<i16>,
    pub(crate) delay: Option<Duration>,
    pub(crate) queue: Option<Destination>,
}

impl Edit {
    /// The new queue has another field where `queue` belongs to a filter.
    pub(crate) async fn read(site: &Site, fields: &Params, queue_field: &str) -> Result<Self, Fault> {
        let mut edit = Self::default();
        if let Some(typed) = fields.get("priority") {
            let refusal = format!("{typed:?} is not a priority: give a whole number from -32768 to 32767");
            edit.priority = Some(typed.trim().parse().map_err(|_| Fault::invalid(refusal))?);
        }
        if let Some(typed) = fields.get("delay") {
            let delay = evenkeel_duration::parse(typed);
            edit.delay = Some(delay.map_err(|fault| Fault::invalid(format!("{typed:?} {fault}")))?);
        }
        if let Some(name) = fields.get(queue_field) {
            edit.queue = Some(Destination::read(site, name, fields.get("create").is_some()).await?);
        }
        Ok(edit)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.priority.is_none() && self.delay.is_none() && self.queue.is_none()
    }
}

impl From<&Edit> for JobEdit {
    fn from(Edit { priority, delay, queue }: &Edit) -> Self {
        let edit = priority.iter().copied().fold(Self::new(), Self::priority);
        let edit = delay.iter().copied().fold(edit, Self::delay);
        queue.iter().map(|queue| &queue.name).fold(edit, Self::queue)
    }
}

/// The queue that jobs are to go to.
pub(crate) struct Destination {
    pub(crate) name: String,
    /// Whether a live worker serves it.
    pub(crate) is_served: bool,
}

impl Destination {
    /// A name that nothing uses is probably mistyped, and jobs would wait there for ever.
    pub(crate) async fn read(site: &Site, typed: &str, may_be_new: bool) -> Result<Self, Fault> {
        let name = typed.trim_matches(' ');
        let queue = site.client.queue(name).outline().await?;
        if queue.is_none() && !may_be_new {
            let queues = site.queues().await?;
            let known: Vec<_> = queues.iter().take(QUEUES_NAMED).map(|queue| format!("{:?}", queue.name())).collect();
            let more = if queues.len() > known.len() { ", and more" } else { "" };
            let known =
                if known.is_empty() { String::new() } else { format!(" The queues are {}{more}.", known.join(", ")) };
            let unknown = Fault::no_queue(name).message;
            return Err(Fault::not_found(format!("{unknown}.{known} If you mean it, tick `Accept a new queue`")));
        }
        Ok(Self { name: name.to_owned(), is_served: queue.is_some_and(|queue| queue.workers > 0) })
    }
}
