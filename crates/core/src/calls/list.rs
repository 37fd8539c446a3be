use std::marker::PhantomData;

use futures::{FutureExt, future::BoxFuture};
use serde::de::DeserializeOwned;

use super::owner::Owner;
use crate::{Client, Error, Page, types::page};

/// No name or key is longer, nor any cursor.
const MOST_BYTES: usize = 512;

/// A [`Page`] of queues, groups, resources, keys, tiers or workers that is read once this is awaited. They come in the
/// byte order of their names.
///
/// ```no_run
/// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
/// for group in client.queue("exports").groups().prefix("acme").limit(20).await?.items() {
///     println!("{}: {} of {} running", group.key(), group.running(), group.concurrency().get());
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use = "nothing is listed until this is awaited"]
pub struct List<T> {
    client: Client,
    sql: &'static str,
    owner: Option<Owner>,
    prefix: String,
    after: String,
    limit: usize,
    items: PhantomData<fn() -> T>,
}

impl<T> List<T> {
    pub(crate) fn new(client: &Client, sql: &'static str, owner: Option<Owner>) -> Self {
        let (prefix, after) = Default::default();
        Self { client: client.clone(), sql, owner, prefix, after, limit: page::DEFAULT_ITEMS, items: PhantomData }
    }

    /// Lists only those whose name or key begins with exactly this text.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = prefix.into();
        self
    }

    /// Goes on from a page's [`cursor`](Page::cursor). `None` starts at the beginning.
    pub fn after(mut self, cursor: impl Into<Option<String>>) -> Self {
        self.after = cursor.into().unwrap_or_default();
        self
    }

    /// The most items on the page, from 1 to 1,000. The default is 100.
    pub fn limit(mut self, items: usize) -> Self {
        self.limit = items;
        self
    }

    fn validate(&self) -> Result<(), Error> {
        page::validate_limit("items", self.limit)?;
        validate_text("prefix", &self.prefix)?;
        validate_text("cursor", &self.after)?;
        self.owner.iter().try_for_each(|owner| owner.row_name().map(drop))
    }
}

pub(super) fn validate_text(what: &str, text: &str) -> Result<(), Error> {
    if text.len() > MOST_BYTES || text.contains('\0') {
        let message = format!("the {what} has a NUL character or more than {MOST_BYTES} bytes, as no name has");
        return Err(Error::invalid(message));
    }
    Ok(())
}

impl<T: DeserializeOwned + Send + 'static> IntoFuture for List<T> {
    type Output = Result<Page<T>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async move {
            self.validate()?;
            let limit = self.limit.to_string();
            let mut params = vec![self.prefix.as_str(), self.after.as_str(), limit.as_str()];
            params.extend(self.owner.as_ref().map(Owner::name));
            self.client.observe(self.sql, &params).await
        }
        .boxed()
    }
}
