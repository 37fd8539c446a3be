//! Looks for groups in one queue or in all.
//!
//! Finding one queue's kinds reads those of every queue. So a statement here finds them once, and then looks in many queues.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::{GroupInfo, validate_top};
use crate::{
    Client, Error, Page,
    calls::list::validate_text,
    types::{page, validate},
};

/// A large queue takes a tenth of a second.
const QUEUES_IN_A_STATEMENT: usize = 50;

impl Client {
    /// With `None`, in every queue.
    #[doc(hidden)]
    pub fn search_groups<'a>(&'a self, queue: Option<&'a str>) -> GroupSearch<'a> {
        GroupSearch { client: self, queue }
    }
}

/// The answers are by queue.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct GroupSearch<'a> {
    client: &'a Client,
    queue: Option<&'a str>,
}

#[doc(hidden)]
impl GroupSearch<'_> {
    /// The first page of [`QueueHandle::groups`](crate::QueueHandle::groups).
    pub async fn first_pages(self, prefix: &str, limit: usize) -> Result<BTreeMap<String, Page<GroupInfo>>, Error> {
        page::validate_limit("items", limit)?;
        validate_text("prefix", prefix)?;
        self.in_each("evenkeel._group_page(q.streams, $4, '', $5::int)", [prefix, &limit.to_string()]).await
    }

    /// The group, where it has unfinished jobs or settings.
    pub async fn find(self, key: &str) -> Result<BTreeMap<String, GroupInfo>, Error> {
        let pages = self.first_pages(key, 1).await?.into_iter();
        let firsts = pages.filter_map(|(queue, page)| Some((queue, page.into_items().pop()?)));
        Ok(firsts.filter(|(_, group)| group.key() == key).collect())
    }

    pub async fn longest_waiting(self, groups: usize) -> Result<BTreeMap<String, Vec<GroupInfo>>, Error> {
        validate_top("longest waiting", groups)?;
        let sql =
            "array(select g from evenkeel._group_infos(q.streams, evenkeel._longest_waiting(q.streams, $4::int)) g)";
        let mut found: BTreeMap<_, Vec<GroupInfo>> = self.in_each(sql, [&groups.to_string()]).await?;
        found.values_mut().for_each(|groups| groups.sort_by_key(|group| Reverse(group.oldest_wait().get())));
        Ok(found)
    }

    /// Those of all the queues together.
    pub async fn spellings(self, prefix: &str) -> Result<Vec<String>, Error> {
        let letters = prefix.trim();
        if letters.is_empty() || validate::group_key(letters).is_err() {
            return Ok(Vec::new());
        }
        let lower: String = letters.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect();
        let upper: String = letters.chars().map(|letter| letter.to_uppercase().next().unwrap_or(letter)).collect();
        let sql = "evenkeel._list_key_spellings(q.streams, string_to_array($4, null), string_to_array($5, null))";
        let found: BTreeMap<_, Vec<String>> = self.in_each(sql, [&lower, &upper]).await?;
        Ok(found.into_values().flatten().sorted().rev().dedup().collect())
    }

    /// The value of an expression for each queue's `q.streams`. Its parameters begin at `$4`.
    async fn in_each<T: DeserializeOwned, const N: usize>(
        self,
        expression: &str,
        params: [&str; N],
    ) -> Result<BTreeMap<String, T>, Error> {
        self.queue.map_or(Ok(()), |queue| validate::name("queue", queue))?;
        let sql = format!(
            "with q as materialized ({})
            select to_json(array(select json_build_array((q.streams).queue_name, {expression}) from q))::text",
            include_str!("../../../sql/queries/searched_queues.sql")
        );
        let (mut found, mut after, most) = (BTreeMap::new(), String::new(), QUEUES_IN_A_STATEMENT.to_string());
        loop {
            let params = [&[self.queue.unwrap_or_default(), &after, &most], &params[..]].concat();
            let queues: Vec<(String, T)> = self.client.observe(&sql, &params).await?;
            let last = queues.get(QUEUES_IN_A_STATEMENT - 1).map(|(name, _)| name.clone());
            found.extend(queues);
            let Some(last) = last else { return Ok(found) };
            after = last;
        }
    }
}
