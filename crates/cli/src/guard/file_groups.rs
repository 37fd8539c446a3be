//! The group keys of a file, which pass the same guard as a key that is typed.

use std::collections::{BTreeMap, HashMap, HashSet};

use evenkeel_core::{Client, JobFilter, QueueHandle};

use super::{
    IfNew,
    groups::{is_used, misspelt, other_spelling, usual_spellings},
};
use crate::{
    failure::Result,
    paging::{self, LARGEST_PAGE},
};

/// A key takes dozens of queries by itself. With more keys than this, reading all of a queue's groups is quicker.
const MOST_KEYS_LOOKED_UP: usize = 10;
/// As many values as one condition of a filter takes.
const KEYS_IN_A_SEARCH: usize = 1000;

/// For each queue, its keys with the first line that names each.
#[derive(Default)]
pub(crate) struct FileGroups(BTreeMap<String, HashMap<String, u64>>);

impl FileGroups {
    pub(crate) fn add(&mut self, queue: &str, key: &str, line: u64) {
        self.0.entry(queue.to_owned()).or_default().entry(key.to_owned()).or_insert(line);
    }

    /// Refuses a new key that is another spelling of a known one, or of one on an earlier line.
    pub(crate) async fn check(&self, client: &Client) -> Result {
        for (queue, lines) in &self.0 {
            let mut keys: Vec<_> = lines.keys().map(String::as_str).collect();
            keys.sort_unstable_by_key(|key| lines[*key]);
            let suspects = if keys.len() > MOST_KEYS_LOOKED_UP {
                find_suspects(client, &client.queue(queue), &keys).await?
            } else {
                keys.iter().copied().collect()
            };

            let (search, mut first_spellings) = (client.search_groups(Some(queue)), HashMap::new());
            for key in keys {
                let earlier = Some(*first_spellings.entry(fold(key)).or_insert(key)).filter(|first| *first != key);
                if (earlier.is_none() && !suspects.contains(key)) || is_used(client, search, key).await? {
                    continue;
                }
                if let Some(other) = other_spelling(client, search, key).await?.as_deref().or(earlier) {
                    return Err(misspelt(key, other, IfNew::Offer).on_line(lines[key]));
                }
            }
        }
        Ok(())
    }
}

/// What the spellings of a key have in common.
fn fold(key: &str) -> String {
    key.trim().to_lowercase()
}

/// The keys that the queue does not list, and of which some spelling is in use.
async fn find_suspects<'a>(client: &Client, queue: &QueueHandle, keys: &[&'a str]) -> Result<HashSet<&'a str>> {
    let listed: HashSet<_> = paging::all(queue.groups()).await?.iter().map(|group| group.key().to_owned()).collect();
    let unlisted: Vec<_> = keys.iter().copied().filter(|key| !listed.contains(*key)).collect();
    let spellings: Vec<_> = unlisted.iter().flat_map(|key| usual_spellings(key)).collect();

    let mut in_use = Vec::from_iter(listed);
    in_use.extend(keys_with_schedules(client).await?);
    in_use.extend(keys_with_tiers(client, &spellings).await?);
    for spellings in spellings.chunks(KEYS_IN_A_SEARCH) {
        in_use.extend(keys_with_jobs(client, spellings).await?);
    }
    let in_use: HashSet<_> = in_use.iter().map(|key| fold(key)).collect();
    Ok(unlisted.into_iter().filter(|key| in_use.contains(&fold(key))).collect())
}

async fn keys_with_schedules(client: &Client) -> Result<Vec<String>> {
    let (mut keys, mut cursor) = (Vec::new(), None);
    loop {
        let page = client.schedules().after(cursor).limit(LARGEST_PAGE).await?;
        keys.extend(page.items().iter().filter_map(|schedule| schedule.group().map(str::to_owned)));
        cursor = page.cursor();
        if cursor.is_none() {
            return Ok(keys);
        }
    }
}

async fn keys_with_tiers(client: &Client, keys: &[String]) -> Result<Vec<String>> {
    let mut members = Vec::new();
    if !client.tiers().limit(1).await?.items().is_empty() {
        for key in keys {
            members.extend(client.tier_of(key).await?.map(|_| key.clone()));
        }
    }
    Ok(members)
}

/// One group's jobs can fill a page, so the search is repeated for the keys that are left.
async fn keys_with_jobs(client: &Client, keys: &[String]) -> Result<Vec<String>> {
    let (mut left, mut found): (HashSet<_>, _) = (keys.iter().cloned().collect(), Vec::new());
    while !left.is_empty() {
        let page = left.iter().fold(client.jobs(), JobFilter::group).list().await?;
        if page.items().is_empty() {
            break;
        }
        found.extend(page.items().iter().filter_map(|job| left.take(job.group()?)));
    }
    Ok(found)
}
