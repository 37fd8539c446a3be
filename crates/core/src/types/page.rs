use serde::Deserialize;

use crate::Error;

pub(crate) const DEFAULT_ITEMS: usize = 100;
pub(crate) const MOST_ITEMS: usize = 1000;

/// Part of a list of jobs, schedules, queues, groups, tiers or workers.
///
/// **Only a page without a [`cursor`](Self::cursor) is the last.** A page of jobs can be short, or even empty, when
/// matches are rare among very many jobs.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// let mut page = client.queues().await?;
/// loop {
///     page.items().iter().for_each(|queue| println!("{}", queue.name()));
///     let Some(cursor) = page.cursor() else { break };
///     page = client.queues().after(cursor).await?;
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Deserialize)]
pub struct Page<T, Cursor = String> {
    pub(crate) items: Vec<T>,
    pub(crate) cursor: Option<Cursor>,
}

impl<T, Cursor: Clone> Page<T, Cursor> {
    /// What is on the page.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// What is on the page, to keep.
    pub fn into_items(self) -> Vec<T> {
        self.items
    }

    /// What to give to the list's `after` for the next page, unless this is the last.
    pub fn cursor(&self) -> Option<Cursor> {
        self.cursor.clone()
    }

    /// The first `limit` items. One too many shows that there is a next page.
    pub(crate) fn cut(mut items: Vec<T>, limit: usize, cursor_of: fn(&T) -> Cursor) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { cursor: items.last().filter(|_| has_more).map(cursor_of), items }
    }
}

pub(crate) fn validate_limit(what: &str, limit: usize) -> Result<(), Error> {
    if (1..=MOST_ITEMS).contains(&limit) {
        return Ok(());
    }
    Err(Error::invalid(format!("a page holds 1 to {MOST_ITEMS} {what}, not {limit}")))
}
