//! The database sees a long call one batch at a time, so its refusal over a quota counts only that batch's jobs.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use super::batch::Batch;
use crate::Error;

/// How many jobs a call has for each queue and group. It keeps hashes, so that it copies no key.
#[derive(Default)]
pub(super) struct GroupCounts {
    hasher: RandomState,
    jobs: HashMap<u64, usize>,
}

impl GroupCounts {
    pub(super) fn add(&mut self, batch: &Batch) {
        for alike in batch.rows().chunk_by(|a, b| (&a.queue, &a.group_key) == (&b.queue, &b.group_key)) {
            let place = self.hasher.hash_one((&*alike[0].queue, &*alike[0].group_key));
            *self.jobs.entry(place).or_default() += alike.len();
        }
    }

    /// Puts the whole call's count into a refusal by `_enforce_quotas`, whose message is all that every driver passes on.
    pub(super) fn correct(&self, refusal: Error) -> Error {
        let corrected = |message: &str| {
            let (group, rest) = quoted_after("the group ", message)?;
            let (queue, _) = quoted_after("in the queue ", rest)?;
            let jobs = self.jobs.get(&self.hasher.hash_one((&*queue, &*group)))?;
            Some(format!("{} no room for {jobs} more", message.rsplit_once(" no room for ")?.0))
        };
        match corrected(&refusal.to_string()) {
            Some(message) => refusal.with_message(message),
            None => refusal,
        }
    }
}

/// The JSON string that follows these words, and the text after it.
fn quoted_after<'a>(words: &str, text: &'a str) -> Option<(String, &'a str)> {
    let (_, rest) = text.split_once(words)?;
    let mut strings = serde_json::Deserializer::from_str(rest).into_iter();
    Some((strings.next()?.ok()?, rest.get(strings.byte_offset()..)?))
}
