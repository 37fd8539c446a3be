//! Names of queues, resources and tiers that nothing uses, and that are therefore probably misspelt.

use evenkeel_core::{QueueInfo, ResourceInfo};
use itertools::Itertools;

use crate::{
    app::App,
    failure::{Failure, Result},
    paging,
};

const MOST_NAMED: usize = 10;

/// What to do about a name that nothing uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfNew {
    Refuse,
    /// Refuse, and say that `--create` would accept it.
    Offer,
    Accept,
}

impl IfNew {
    pub(crate) fn create(flag: bool) -> Self {
        if flag { Self::Accept } else { Self::Offer }
    }

    pub(super) fn refusal(self, message: String) -> Failure {
        let offer = if self == Self::Offer { " If you mean it, pass --create." } else { "" };
        Failure::not_found(message + offer)
    }
}

/// The queue, or `None` if it is new and that is accepted.
pub(crate) async fn known_queue(app: &App, name: &str, if_new: IfNew) -> Result<Option<QueueInfo>> {
    let queue = app.client.queue(name).get().await?;
    if queue.is_none() && if_new != IfNew::Accept {
        return Err(unknown_queue(name, &queue_names(app).await?, if_new));
    }
    Ok(queue)
}

/// In byte order.
pub(crate) async fn queue_names(app: &App) -> Result<Vec<String>> {
    Ok(paging::all(app.client.queues()).await?.iter().map(|queue| queue.name().to_owned()).collect())
}

pub(crate) fn unknown_queue(name: &str, known: &[String], if_new: IfNew) -> Failure {
    if_new.refusal(format!("the queue {name:?} has neither jobs nor settings. {}", suggestion(name, known, "queues")))
}

/// The resource, or `None` if it is new and that is accepted.
pub(crate) async fn known_resource(app: &App, name: &str, if_new: IfNew) -> Result<Option<ResourceInfo>> {
    let resource = app.client.resource(name).get().await?;
    if resource.is_some() || if_new == IfNew::Accept {
        return Ok(resource);
    }
    let known: Vec<_> = paging::all(app.client.resources()).await?.iter().map(|it| it.name().to_owned()).collect();
    let suggestion = suggestion(name, &known, "resources");
    Err(if_new.refusal(format!("nobody has declared or set the resource {name:?}. {suggestion}")))
}

pub(crate) async fn known_tier(app: &App, name: &str, if_new: IfNew) -> Result {
    if if_new == IfNew::Accept {
        return Ok(());
    }
    let known: Vec<_> = paging::all(app.client.tiers()).await?.iter().map(|tier| tier.name().to_owned()).collect();
    if known.iter().any(|tier| tier == name) {
        return Ok(());
    }
    Err(if_new
        .refusal(format!("the tier {name:?} has neither groups nor limits. {}", suggestion(name, &known, "tiers"))))
}

fn suggestion(name: &str, known: &[String], plural: &str) -> String {
    match closest(name, known.iter().map(String::as_str)) {
        Some(closest) => format!("Did you mean {closest:?}?"),
        None if known.is_empty() => format!("There are no {plural} yet."),
        None => {
            let more = if known.len() > MOST_NAMED { ", and more" } else { "" };
            format!("The {plural} are {:?}{more}.", known.iter().take(MOST_NAMED).format(", "))
        }
    }
}

pub(super) fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known.map(|other| (strsim::normalized_damerau_levenshtein(&name, &other.to_lowercase()), other));
    scored.filter(|(likeness, _)| *likeness >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}
