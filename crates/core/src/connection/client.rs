use std::sync::Arc;

use deadpool_postgres::Pool;
use evenkeel_connect::{Credentials, Login, Logins, Target};
use futures::TryFutureExt;

use super::{announcer::Announcer, database::Database, gathering::Combiner, schema::Schema, waiters::Waiters};
use crate::{
    BoxError, Error,
    types::{error::with_causes, validate},
};

/// A handle on one installation of Evenkeel. Clones are cheap, and share a pool.
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(export: impl Job) -> Result<(), BoxError> {
/// let client = Client::connect("postgres://app@localhost/app").await?;
/// client.migrate().await?;
/// client.enqueue(&export).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct Client(pub(crate) Arc<Installation>);

#[derive(Debug)]
pub(crate) struct Installation {
    pub(crate) database: Arc<Database>,
    pub(crate) schema: Schema,
    name: String,
    pub(crate) listen_target: Option<Target>,
    /// Absent when enqueues notify nobody.
    pub(crate) announcer: Option<Announcer>,
    pub(crate) combiner: Combiner,
    pub(crate) waiters: Waiters,
}

impl Client {
    /// Connects to the schema `evenkeel` of the database at `url`, or fails at once with the reason.
    ///
    /// # Errors
    /// [`Invalid`](crate::ErrorKind::Invalid) for a bad URL, [`Unavailable`](crate::ErrorKind::Unavailable) if the database does
    /// not answer, [`Refused`](crate::ErrorKind::Refused) for wrong credentials, and [`Schema`](crate::ErrorKind::Schema) if
    /// the schema is too new for this program. A schema that is missing is no error here.
    pub async fn connect(url: &str) -> Result<Self, Error> {
        Self::builder().url(url).connect().await
    }

    /// For a pool of your own, another schema, or a client that does not connect yet.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// The pool that this client uses. Take connections from it for transactions of your own. While you hold them, the
    /// client's calls use up to four spare connections, and do not wait for yours.
    pub fn pool(&self) -> &Pool {
        &self.0.database.pool
    }

    /// The name of the schema that holds the jobs.
    pub fn schema(&self) -> &str {
        self.0.schema.name()
    }

    /// What logs, metrics and the dashboard call this installation among others: its [given name](ClientBuilder::name), or
    /// else its host, database and schema, as in `db1:5432/app/evenkeel`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn database(&self) -> &Arc<Database> {
        &self.0.database
    }

    pub(crate) fn sql(&self, sql: &str) -> String {
        self.0.schema.sql(sql)
    }
}

/// The settings of a [`Client`]. It needs either a [`url`](Self::url) or a [`pool`](Self::pool).
///
/// ```no_run
/// # use evenkeel_core::*;
/// # async fn example(pool: deadpool_postgres::Pool) -> Result<(), BoxError> {
/// let client = Client::builder()
///     .url("postgres://app@pgbouncer/app")
///     .listen_url("postgres://app@primary/app")
///     .pool_size(20)
///     .schema("jobs")
///     .connect()
///     .await?;
///
/// // On the application's own pool, without notifications, and without any I/O yet.
/// let client = Client::builder().pool(pool).notify(false).build()?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
#[must_use]
pub struct ClientBuilder {
    source: Result<Source, Error>,
    listen_target: Option<Result<Target, Error>>,
    schema: String,
    name: Option<String>,
    pool_size: usize,
    logins: Logins,
    notify: bool,
}

#[derive(Debug)]
enum Source {
    Target(Box<Target>),
    Pool(Pool),
}

impl Default for ClientBuilder {
    fn default() -> Self {
        Self {
            source: Err(Error::invalid("the client has no database: call `.url(..)` or `.pool(..)`")),
            listen_target: None,
            schema: Schema::DEFAULT.to_owned(),
            name: None,
            pool_size: 10,
            logins: Logins::default(),
            notify: true,
        }
    }
}

impl ClientBuilder {
    /// Uses the database that this URL or `key=value` string names, with libpq's meaning.
    pub fn url(mut self, url: &str) -> Self {
        self.source = parse(url).map(|target| Source::Target(Box::new(target)));
        self
    }

    /// Uses a pool of your own. Workers then only poll, unless there is a [`listen_url`](Self::listen_url).
    ///
    /// A worker's connections and the spare ones are opened through the pool's manager, without the pool's hooks.
    pub fn pool(mut self, pool: Pool) -> Self {
        self.source = Ok(Source::Pool(pool));
        self
    }

    /// The most connections in the pool that is made for a [`url`](Self::url). The default is 10, and the limit 10,000.
    pub fn pool_size(mut self, connections: usize) -> Self {
        self.pool_size = connections;
        self
    }

    /// Asks `callback` for the password before each login at the [`url`](Self::url) or the
    /// [`listen_url`](Self::listen_url), for one that rotates or expires.
    ///
    /// If it fails, panics or takes over 10 s, the connection fails as [`Unavailable`](crate::ErrorKind::Unavailable),
    /// and a worker tries again. It also runs on the thread that renews a worker's lease, so it must not block.
    ///
    /// ```no_run
    /// # use evenkeel_core::*;
    /// # async fn sign_token(host: &str, port: u16) -> Result<String, BoxError> { Ok(format!("{host}:{port}")) }
    /// # async fn example() -> Result<(), BoxError> {
    /// let client = Client::builder()
    ///     .url("postgres://app@db.example.com/app?sslmode=verify-full")
    ///     .credentials(|login| async move { Ok(Credentials::password(sign_token(login.host(), login.port()).await?)) })
    ///     .connect()
    ///     .await?;
    /// # Ok(()) }
    /// ```
    pub fn credentials<F>(mut self, callback: impl Fn(Login) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credentials, BoxError>> + Send + 'static,
    {
        self.logins.callback =
            Some(Box::new(move |login| Box::pin(callback(login).map_err(|error| with_causes(&*error)))));
        self
    }

    /// Where workers listen for new jobs, if not at the [`url`](Self::url). Through a pooler in transaction mode
    /// they cannot, and only poll.
    pub fn listen_url(mut self, url: &str) -> Self {
        self.listen_target = Some(parse(url));
        self
    }

    /// Keeps the jobs in this schema, in place of `evenkeel`. The name is used exactly as given.
    pub fn schema(mut self, name: impl Into<String>) -> Self {
        self.schema = name.into();
        self
    }

    /// Gives the installation a [name](Client::name), such as `eu-1`. Clients with pools of your own need one if a worker
    /// serves several that have the same schema.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Whether an enqueue wakes workers with `NOTIFY`, as it does by default.
    ///
    /// PostgreSQL commits notifying transactions one at a time. Without it a job waits for a worker's
    /// next poll, or for its next free slot.
    pub fn notify(mut self, notify: bool) -> Self {
        self.notify = notify;
        self
    }

    /// Makes the client without connecting. A worker on such a client waits for its database.
    pub fn build(self) -> Result<Client, Error> {
        let logins = Arc::new(self.logins);
        let database = match self.source? {
            Source::Pool(_) if logins.callback.is_some() && self.listen_target.is_none() => {
                return Err(Error::invalid(
                    "a pool of your own logs in by itself, so `.credentials(..)` would have no effect: use `.url(..)`, \
                     or give the credentials to the pool's manager",
                ));
            }
            Source::Pool(pool) => Database::new(pool, None, Arc::clone(&logins)),
            Source::Target(_) if !(1..=10_000).contains(&self.pool_size) => {
                return Err(Error::invalid(format!(
                    "the pool size is {}, and must be from 1 to 10000",
                    self.pool_size
                )));
            }
            Source::Target(target) => {
                let target = target.with_logins(&logins);
                let pool = Pool::builder(target.manager()).max_size(self.pool_size).build();
                let pool = pool.map_err(|error| Error::invalid(error.to_string()))?;
                Database::new(pool, Some(target), Arc::clone(&logins))
            }
        };
        let listen_target = self.listen_target.transpose()?.map(|target| target.with_logins(&logins));
        self.name.iter().try_for_each(|name| validate::name("installation", name))?;
        let place = database.target.as_ref().map(|target| target.place() + "/").unwrap_or_default();
        Ok(Client(Arc::new(Installation {
            name: self.name.unwrap_or_else(|| place + &self.schema),
            schema: Schema::new(&self.schema)?,
            listen_target: listen_target.or_else(|| database.target.clone()),
            announcer: self.notify.then(Announcer::default),
            combiner: Combiner::default(),
            waiters: Waiters::default(),
            database,
        })))
    }

    /// Makes the client, and checks that its database answers and that its schema is not too new.
    pub async fn connect(self) -> Result<Client, Error> {
        let client = self.build()?;
        client.schema_version().await?;
        Ok(client)
    }
}

fn parse(url: &str) -> Result<Target, Error> {
    Target::parse(url).map_err(|error| Error::invalid(error.to_string()))
}
