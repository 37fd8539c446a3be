//! Group keys that nothing uses.
//!
//! A new tenant may well get limits before its first job, and its key may differ from another's by one digit. So
//! only a key that differs from a known one in letter case, or in spaces at its ends, is refused.

use evenkeel_core::{Client, GroupInfo, LimitSource, QueueHandle};
use itertools::Itertools;

use super::{IfNew, names::closest, queue_names};
use crate::{
    app::App,
    failure::{Failure, Result},
};

/// Looks for the group in one queue or in all, and tells the user if it is not there. Returns `false` in that case.
pub(crate) async fn known_group(app: &App, queue: Option<&str>, key: &str, if_new: IfNew) -> Result<bool> {
    let names = match queue {
        _ if if_new == IfNew::Accept => return Ok(true),
        Some(queue) => vec![queue.to_owned()],
        None => queue_names(app).await?,
    };
    let queues: Vec<_> = names.into_iter().map(|name| app.client.queue(name)).collect();
    if is_used(&app.client, &queues, key).await? {
        return Ok(true);
    }
    if let Some(other) = other_spelling(&app.client, &queues, key).await? {
        return Err(misspelt(key, &other, if_new));
    }
    let suggestion = neighbour(&queues, key).await?.map(|other| format!(" Did you mean {other:?}?"));
    app.output.note(format!("note: so far, {}.{}", unused(key), suggestion.unwrap_or_default()));
    Ok(false)
}

pub(super) fn misspelt(key: &str, other: &str, if_new: IfNew) -> Failure {
    if_new.refusal(format!("{}, and keys are compared exactly. Did you mean {other:?}?", unused(key)))
}

fn unused(key: &str) -> String {
    format!("the group {key:?} has neither jobs nor settings")
}

pub(super) async fn is_used(client: &Client, queues: &[QueueHandle], key: &str) -> Result<bool> {
    for queue in queues {
        if has_jobs_or_settings(&queue.group(key).get().await?) {
            return Ok(true);
        }
    }
    Ok(client.tier_of(key).await?.is_some()
        || !client.group(key).holds().await?.is_empty()
        || !client.schedules().group(key).limit(1).await?.items().is_empty()
        || client.jobs().group(key).count().up_to(1).await?.get() > 0)
}

fn has_jobs_or_settings(group: &GroupInfo) -> bool {
    group.unfinished().any(|(_, jobs)| jobs.get() > 0)
        || group.limits().iter().any(|(_, limit)| limit.source() == LimitSource::Group)
        || group.is_paused()
        || group.snoozed_until().is_some()
}

pub(super) async fn other_spelling(client: &Client, queues: &[QueueHandle], key: &str) -> Result<Option<String>> {
    let trimmed = key.trim();
    if trimmed.is_empty() {
        return Ok(None);
    }
    for queue in queues {
        let mut alike = keys_that_begin_alike(queue, trimmed).await?.into_iter();
        if let Some(other) = alike.find(|other| other.trim().chars().count() == trimmed.chars().count()) {
            return Ok(Some(other));
        }
    }
    // Groups that have only history or a tier are not listed, so the usual spellings are tried.
    for other in usual_spellings(key) {
        if is_used(client, &[], &other).await? {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

/// Those that differ from the key.
pub(super) fn usual_spellings(key: &str) -> Vec<String> {
    let trimmed = key.trim();
    let spellings = [trimmed.to_owned(), trimmed.to_ascii_lowercase(), trimmed.to_ascii_uppercase()];
    spellings.into_iter().filter(|other| other != key && !other.is_empty()).dedup().collect()
}

/// For each spelling of the prefix, the first key that begins with it.
pub(crate) async fn keys_that_begin_alike(queue: &QueueHandle, prefix: &str) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for spelling in queue.spellings(prefix).await? {
        keys.extend(queue.groups().prefix(spelling).limit(1).await?.items().iter().map(|group| group.key().to_owned()));
    }
    Ok(keys)
}

/// A similar key among those that begin alike.
async fn neighbour(queues: &[QueueHandle], key: &str) -> Result<Option<String>> {
    let beginning: String = key.chars().take(key.chars().count() / 2).collect();
    let mut groups = Vec::new();
    for queue in queues {
        groups.extend(queue.groups().prefix(&beginning).await?.into_items());
    }
    Ok(closest(key, groups.iter().map(GroupInfo::key)).map(str::to_owned))
}
