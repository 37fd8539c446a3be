//! Group keys that nothing uses.
//!
//! A new tenant may well get limits before its first job, and its key may differ from another's by one digit. So
//! only a key that differs from a known one in letter case, or in spaces at its ends, is refused.

use evenkeel_core::{Client, GroupSearch, Page};
use itertools::Itertools;

use super::{IfNew, names::closest};
use crate::{
    app::App,
    failure::{Failure, Result},
};

const NEIGHBOURS_IN_A_QUEUE: usize = 100;

/// Looks for the group in one queue or in all, and tells the user if it is not there. Returns `false` in that case.
pub(crate) async fn known_group(app: &App, queue: Option<&str>, key: &str, if_new: IfNew) -> Result<bool> {
    let search = app.client.search_groups(queue);
    if if_new == IfNew::Accept || is_used(&app.client, search, key).await? {
        return Ok(true);
    }
    if let Some(other) = other_spelling(&app.client, search, key).await? {
        return Err(misspelt(key, &other, if_new));
    }
    let suggestion = neighbour(search, key).await?.map(|other| format!(" Did you mean {other:?}?"));
    app.output.note(format!("note: so far, {}.{}", unused(key), suggestion.unwrap_or_default()));
    Ok(false)
}

pub(super) fn misspelt(key: &str, other: &str, if_new: IfNew) -> Failure {
    if_new.refusal(format!("{}, and keys are compared exactly. Did you mean {other:?}?", unused(key)))
}

fn unused(key: &str) -> String {
    format!("the group {key:?} has neither jobs nor settings")
}

pub(super) async fn is_used(client: &Client, search: GroupSearch<'_>, key: &str) -> Result<bool> {
    Ok(!search.find(key).await?.is_empty() || has_traces(client, key).await?)
}

/// Whether the group has anything for which no queue lists it.
async fn has_traces(client: &Client, key: &str) -> Result<bool> {
    Ok(client.tier_of(key).await?.is_some()
        || !client.group(key).holds().await?.is_empty()
        || !client.schedules().group(key).limit(1).await?.items().is_empty()
        || client.jobs().group(key).count().up_to(1).await?.get() > 0)
}

pub(super) async fn other_spelling(client: &Client, search: GroupSearch<'_>, key: &str) -> Result<Option<String>> {
    let trimmed = key.trim();
    if trimmed.is_empty() {
        return Ok(None);
    }
    let mut alike = keys_that_begin_alike(search, trimmed).await?.into_iter();
    if let Some(other) = alike.find(|other| other.trim().chars().count() == trimmed.chars().count()) {
        return Ok(Some(other));
    }
    // Groups that have only history or a tier are not listed, so the usual spellings are tried.
    for other in usual_spellings(key) {
        if has_traces(client, &other).await? {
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

/// For each spelling of the prefix, each queue's first key that begins with it.
pub(crate) async fn keys_that_begin_alike(search: GroupSearch<'_>, prefix: &str) -> Result<Vec<String>> {
    let mut keys = Vec::new();
    for spelling in search.spellings(prefix).await? {
        keys.extend(first_keys(search, &spelling, 1).await?);
    }
    Ok(keys)
}

/// A similar key among those that begin alike.
async fn neighbour(search: GroupSearch<'_>, key: &str) -> Result<Option<String>> {
    let beginning: String = key.chars().take(key.chars().count() / 2).collect();
    let keys = first_keys(search, &beginning, NEIGHBOURS_IN_A_QUEUE).await?;
    Ok(closest(key, keys.iter().map(String::as_str)).map(str::to_owned))
}

async fn first_keys(search: GroupSearch<'_>, prefix: &str, of_each_queue: usize) -> Result<Vec<String>> {
    let pages = search.first_pages(prefix, of_each_queue).await?;
    Ok(pages.values().flat_map(Page::items).map(|group| group.key().to_owned()).collect())
}
