//! Stopping a group in every queue.

use std::time::SystemTime;

use futures::{FutureExt, future::BoxFuture};
use serde::{Deserialize, Serialize};

use crate::{
    Client, Error, GroupKey, List, Transaction,
    connection::transaction::{execute, query_json},
    types::{time, validate},
};

impl Client {
    /// The group with this key in every queue, which is usually a tenant.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// client.group("acme").hold("unpaid").await?;
    /// client.group("acme").release("unpaid").await?;
    /// # Ok(()) }
    /// ```
    pub fn group(&self, key: impl GroupKey) -> TenantHandle {
        TenantHandle { client: self.clone(), key: key.group_key().unwrap_or_default() }
    }

    /// The groups that are held.
    pub fn held_groups(&self) -> List<HeldGroup> {
        List::new(self, include_str!("../../../sql/queries/list_held_groups.sql"), None)
    }
}

/// One group in every queue, from [`Client::group`].
#[derive(Debug, Clone)]
#[must_use]
pub struct TenantHandle {
    client: Client,
    key: String,
}

impl TenantHandle {
    /// Starts none of the group's jobs in any queue, later ones included, until the hold of this name is released.
    /// Await this for whether the hold is new.
    ///
    /// Handlers that run go on, and jobs can still be enqueued. The group's schedules skip their ticks.
    pub fn hold(&self, name: impl Into<String>) -> ChangeHold {
        ChangeHold { group: self.clone(), name: name.into(), is_release: false }
    }

    /// Ends the hold of this name, and no other. Await this for whether there was one.
    pub fn release(&self, name: impl Into<String>) -> ChangeHold {
        ChangeHold { is_release: true, ..self.hold(name) }
    }

    /// The group's holds, by name.
    pub async fn holds(&self) -> Result<Vec<Hold>, Error> {
        validate::group_key(&self.key)?;
        let sql =
            "select coalesce(json_agg(h order by h.name), '[]')::text from evenkeel._hold h where h.group_key = $1";
        self.client.observe(sql, &[&self.key]).await
    }
}

/// A hold that begins or ends once this is awaited.
#[derive(Debug)]
#[must_use = "the hold changes only when this is awaited"]
pub struct ChangeHold {
    group: TenantHandle,
    name: String,
    is_release: bool,
}

impl ChangeHold {
    /// Makes the change inside your transaction, for which no claim waits. It binds the claims that begin after the commit.
    pub async fn on(self, mut transaction: impl Transaction) -> Result<bool, Error> {
        self.group.client.apply_notify(&mut transaction).await?;
        self.make(transaction).await
    }

    async fn make(&self, mut transaction: impl Transaction) -> Result<bool, Error> {
        let TenantHandle { client, key } = &self.group;
        if key.is_empty() {
            return Err(Error::invalid("the group key is empty, and jobs without a group cannot be held"));
        }
        validate::group_key(key).and_then(|()| validate::name("hold", &self.name))?;
        let sql = if self.is_release {
            "select evenkeel.release($1, $2)::text"
        } else {
            "select evenkeel.hold($1, $2)::text"
        };
        query_json(&mut transaction, &client.sql(sql), &[key.as_str().into(), self.name.as_str().into()]).await
    }
}

impl IntoFuture for ChangeHold {
    type Output = Result<bool, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let change = async move {
            let client = &self.group.client;
            let has_changed = self.make(client.database()).await?;
            if !self.is_release {
                execute(&mut client.database(), &client.sql("select evenkeel._await_claims()::text"), &[]).await?;
            }
            Ok(has_changed)
        };
        change.boxed()
    }
}

/// One reason for which a group starts nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    name: String,
    #[serde(with = "time::required")]
    since: SystemTime,
}

impl Hold {
    /// The name by which it is released.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// When it began.
    pub fn since(&self) -> SystemTime {
        self.since
    }
}

/// A group with its holds, as it was when it was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldGroup {
    key: String,
    holds: Vec<Hold>,
}

impl HeldGroup {
    /// The group's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its holds, by name.
    pub fn holds(&self) -> &[Hold] {
        &self.holds
    }
}
