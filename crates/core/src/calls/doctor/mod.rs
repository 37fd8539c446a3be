//! Checks of an installation and its database. None of them changes anything.

mod finding;
mod listen;
mod privileges;
mod resources;
mod served;
mod settings;
mod snapshots;
mod topics;
mod vacuum;

use std::time::Duration;

pub use finding::{Finding, Severity};
use futures::{FutureExt, future::BoxFuture};

use crate::{
    Client, Error, ErrorKind,
    connection::{migrate::require_current, transaction::query_json},
};

impl Client {
    /// Looks for what keeps jobs from running, or will slow them down.
    ///
    /// ```no_run
    /// # async fn example(client: evenkeel_core::Client) -> Result<(), evenkeel_core::Error> {
    /// for finding in client.diagnose().snapshot_age(std::time::Duration::from_secs(60)).await? {
    ///     if let Some(advice) = finding.advice() {
    ///         println!("{} {advice}", finding.summary());
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn diagnose(&self) -> Diagnose {
        Diagnose { client: self.clone(), snapshot_age: Duration::from_secs(5 * 60) }
    }
}

/// Checks that are made once this is awaited. Each gives at least one [`Finding`], but those that need the schema are left
/// out if it is not usable.
#[derive(Debug, Clone)]
#[must_use = "nothing is checked until this is awaited"]
pub struct Diagnose {
    client: Client,
    snapshot_age: Duration,
}

impl Diagnose {
    /// How long a transaction may hold back vacuum before it is reported. The default is 5 minutes.
    pub fn snapshot_age(mut self, age: Duration) -> Self {
        self.snapshot_age = age;
        self
    }

    async fn run(self) -> Result<Vec<Finding>, Error> {
        let client = &self.client;
        let (server, schema) = (server(client).await?, schema(client).await?);
        let (is_writable, is_usable) = (server.severity() == Severity::Ok, schema.severity() == Severity::Ok);
        let mut findings = vec![server, schema];
        if is_writable {
            findings.push(listen::check(client).await);
        }
        findings.extend(snapshots::check(client, self.snapshot_age).await?);
        if is_usable {
            findings.push(privileges::check(client).await?);
            findings.extend(vacuum::check(client).await?);
            findings.extend(served::check(client).await?);
            findings.extend(resources::check(client).await?);
            findings.extend(topics::check(client).await?);
            findings.extend(settings::check(client).await?);
        }
        Ok(findings)
    }
}

impl IntoFuture for Diagnose {
    type Output = Result<Vec<Finding>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.run().boxed()
    }
}

async fn server(client: &Client) -> Result<Finding, Error> {
    let sql = "select json_build_array(
        current_setting('server_version'), current_setting('transaction_read_only')::boolean)::text";
    let (version, is_read_only): (String, bool) = query_json(&mut client.database(), sql, &[]).await?;
    Ok(if is_read_only {
        Finding::problem(
            "server",
            format!("PostgreSQL {version} takes no writes on this connection."),
            "Connect to the primary, as a role without `default_transaction_read_only`.",
        )
    } else {
        Finding::ok("server", format!("PostgreSQL {version} answers, and takes writes."))
    })
}

async fn schema(client: &Client) -> Result<Finding, Error> {
    match require_current(&mut client.database(), &client.0.schema).await {
        Ok(()) => {
            let (name, version) = (client.schema(), client.schema_version().await?);
            Ok(Finding::ok("schema", format!("The schema {name:?} is at version {version}.")))
        }
        Err(error) if error.kind() == ErrorKind::Schema => Ok(Finding::problem(
            "schema",
            format!("{error}."),
            "Check first that this is the database and the schema that the workers use.",
        )),
        Err(error) => Err(error),
    }
}
