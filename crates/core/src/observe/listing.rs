use std::marker::PhantomData;

use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, de::DeserializeOwned};

use crate::{Client, Error, validate};

const MOST_ITEMS: usize = 1000;
/// No name or key is longer, nor any cursor.
const MOST_BYTES: usize = 512;

/// A page of queues, groups, tiers or workers that is read once this is awaited. They come in the byte order of their names.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// let groups = client.queue("exports").groups().prefix("acme");
/// let mut page = groups.clone().await?;
/// loop {
///     for group in page.items() {
///         println!("{}: {} of {} running", group.key(), group.running(), group.concurrency().get());
///     }
///     let Some(cursor) = page.cursor() else { break };
///     page = groups.clone().after(cursor).await?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use = "nothing is listed until this is awaited"]
pub struct Listing<T> {
    client: Client,
    sql: &'static str,
    queue: Option<String>,
    prefix: String,
    after: String,
    limit: usize,
    items: PhantomData<fn() -> T>,
}

impl<T> Listing<T> {
    pub(super) fn new(client: &Client, sql: &'static str, queue: Option<String>) -> Self {
        let (prefix, after) = Default::default();
        Self { client: client.clone(), sql, queue, prefix, after, limit: 100, items: PhantomData }
    }

    /// Lists only those whose name or key begins with exactly this text.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Goes on from a page's [`cursor`](Listed::cursor). `None` starts at the beginning.
    pub fn after<'a>(mut self, cursor: impl Into<Option<&'a str>>) -> Self {
        self.after = cursor.into().unwrap_or_default().to_owned();
        self
    }

    /// The most items on the page, from 1 to 1,000. The default is 100.
    pub fn limit(mut self, items: usize) -> Self {
        self.limit = items;
        self
    }

    fn validate(&self) -> Result<(), Error> {
        if !(1..=MOST_ITEMS).contains(&self.limit) {
            return Err(Error::invalid(format!("a page holds 1 to {MOST_ITEMS} items, not {}", self.limit)));
        }
        for (what, text) in [("prefix", &self.prefix), ("cursor", &self.after)] {
            if text.len() > MOST_BYTES || text.contains('\0') {
                let message = format!("the {what} has a NUL character or more than {MOST_BYTES} bytes, as no name has");
                return Err(Error::invalid(message));
            }
        }
        self.queue.iter().try_for_each(|queue| validate::name("queue", queue))
    }
}

impl<T: DeserializeOwned + Send + 'static> IntoFuture for Listing<T> {
    type Output = Result<Listed<T>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move {
            self.validate()?;
            let limit = self.limit.to_string();
            let mut params = vec![self.prefix.as_str(), self.after.as_str(), limit.as_str()];
            params.extend(self.queue.as_deref());
            self.client.observe(self.sql, &params).await
        }
        .boxed()
    }
}

/// One page of a [`Listing`].
#[derive(Debug, Clone, Deserialize)]
pub struct Listed<T> {
    items: Vec<T>,
    cursor: Option<String>,
}

impl<T> Listed<T> {
    /// What is on the page.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// What is on the page, to keep.
    pub fn into_items(self) -> Vec<T> {
        self.items
    }

    /// What to give to [`Listing::after`] for the next page, unless this is the last.
    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }
}
