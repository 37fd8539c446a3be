//! Creating and upgrading the schema.

mod script;

use std::time::Duration;

pub use script::migration_sql;
use tokio_postgres::error::SqlState;

use super::{
    schema::{Schema, quoted},
    transaction::query_json,
};
use crate::{Client, Error, ErrorKind, Transaction};

/// Changes to tables. The first is version 1. Each ends by recording itself in `_migration`, as the columns' defaults and as
/// a row. None stores any other row, so a dump of the schema alone is a whole installation.
///
/// A running producer does not read the version again. So one that raises `compatible_from` must also drop every
/// function whose meaning it changes, above all `_insert`.
const MIGRATIONS: &[&str] =
    &[include_str!("../../../sql/migrations/001.sql"), include_str!("../../../sql/migrations/002.sql")];

/// Functions and views as they are today. All are replaced after any migration, so a change to one needs
/// a new version, if only an empty one. A function whose arguments or result change is dropped by that version.
const DEFINITIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/definitions.sql"));

const VERSIONS: &str = include_str!("../../../sql/queries/schema_version.sql");

const EXPOSED: &str = "any role that may use the schema can enqueue, as after a restore without privileges";

/// Longer than the default `deadlock_timeout`, after which autovacuum gives way.
const LIMIT_LOCK_WAITS: &str = "set local lock_timeout = '2s';\n";
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Client {
    /// Creates the schema, or brings it up to date, in one transaction.
    ///
    /// Any number of processes may call this at once. On a schema that is current, or newer and
    /// compatible, it only reads, unless a copy of the database has left the sequence of ids behind the stored jobs, or has
    /// lost the privileges that keep readers from enqueuing. It mends both as far as its role may.
    ///
    /// An upgrade waits for transactions that use the tables which it changes, such as a dump. It gives up its own locks
    /// after 2 s and tries again later, so that it holds up nobody for longer.
    ///
    /// ```no_run
    /// # async fn example() -> Result<(), evenkeel_core::Error> {
    /// # use evenkeel_core::Client;
    /// let client = Client::connect("postgres://localhost/app").await?;
    /// client.migrate().await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Schema`] if the schema is too new for this program, or the database is not PostgreSQL 14 or later
    /// with the encoding UTF8. A migration that fails changes nothing.
    pub async fn migrate(&self) -> Result<(), Error> {
        let while_migrating = |error: Error| error.while_trying(format_args!("migrate the schema {:?}", self.schema()));
        if self.schema_version().await? < MIGRATIONS.len() {
            self.upgrade_when_unobstructed().await.map_err(while_migrating)?;
        }
        self.mend_privileges().await.map_err(while_migrating)?;
        self.repair_ids().await.map_err(while_migrating)
    }

    async fn mend_privileges(&self) -> Result<(), Error> {
        let mend = self.sql("select evenkeel.mend_privileges()::text");
        if !query_json::<bool>(&mut self.database(), &mend, &[]).await? {
            tracing::warn!(schema = self.schema(), "{EXPOSED}: migrate as the schema's owner");
        }
        Ok(())
    }

    /// Moves sequences that are behind the stored ids, as after logical replication, if this role may.
    async fn repair_ids(&self) -> Result<(), Error> {
        // As a condition, the privilege could be asked of another schema's function, and fail if that is being dropped.
        let may = "select coalesce(bool_or(has_function_privilege(p.oid, 'execute')), false)::text
            from pg_catalog.pg_proc p join pg_catalog.pg_namespace n on n.oid = p.pronamespace
            where n.nspname = $1 and p.proname = '_repair_ids'";
        if query_json(&mut self.database(), may, &[self.schema().into()]).await? {
            query_json::<u32>(&mut self.database(), &self.sql("select evenkeel._repair_ids(false)::text"), &[]).await?;
        }
        Ok(())
    }

    pub(crate) async fn schema_version(&self) -> Result<usize, Error> {
        version(&mut self.database(), &self.0.schema).await
    }

    /// Whoever wants a table waits behind a migration that waits for it, so a migration steps back instead.
    async fn upgrade_when_unobstructed(&self) -> Result<(), Error> {
        let obstructed = [SqlState::LOCK_NOT_AVAILABLE, SqlState::T_R_DEADLOCK_DETECTED];
        let mut pause = FIRST_PAUSE;
        loop {
            match self.upgrade().await {
                Err(error) if obstructed.iter().any(|state| error.sqlstate() == Some(state.code())) => {
                    let schema = self.schema();
                    tracing::warn!(
                        schema,
                        ?pause,
                        "another transaction, such as a dump, holds up the migration: trying again"
                    );
                    tokio::time::sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                result => return result,
            }
        }
    }

    async fn upgrade(&self) -> Result<(), Error> {
        let schema = &self.0.schema;
        let mut borrowed = self.database().borrow().await?;
        // The driver would log a notice for each old function that a new schema does not have to drop.
        let begin = "begin isolation level read committed; set local client_min_messages = warning";
        let begun = borrowed.connection().batch_execute(begin).await;
        begun.map_err(Error::from_postgres)?;

        let prepare = "select json_build_array(
                current_setting('server_encoding'), current_setting('server_version_num')::int / 10000)::text
            from pg_advisory_xact_lock(hashtextextended('evenkeel migration of ' || $1, 0))";
        let (encoding, major): (String, u32) = query_json(&mut borrowed, prepare, &[schema.name().into()]).await?;
        if encoding != "UTF8" || major < 14 {
            return Err(Error::new(
                ErrorKind::Schema,
                format!(
                    "this is PostgreSQL {major} with the encoding {encoding}, and Evenkeel needs 14 or later with UTF8"
                ),
            ));
        }

        let mut script = LIMIT_LOCK_WAITS.to_owned();
        let applied = version(&mut borrowed, schema).await?;
        if applied < MIGRATIONS.len() {
            // `if not exists` would need the right to create schemas even when this one exists.
            let exists = "select exists (select from pg_catalog.pg_namespace where nspname = $1)::text";
            if !query_json::<bool>(&mut borrowed, exists, &[schema.name().into()]).await? {
                script += &format!("create schema {};\n", quoted(schema.name()));
            }
            script.extend(MIGRATIONS[applied..].iter().chain([&DEFINITIONS]).map(|sql| schema.sql(sql)));
        }
        let committed = borrowed.connection().batch_execute(&(script + "commit")).await;
        borrowed.settle(committed.map_err(Error::from_postgres))
    }
}

/// Fails unless this program can work on the schema as it is.
pub(crate) async fn require_current(connection: &mut impl Transaction, schema: &Schema) -> Result<(), Error> {
    let fault = match version(connection, schema).await? {
        0 => "does not exist in this database".to_owned(),
        old if old < MIGRATIONS.len() => format!("is at version {old}, and this program needs {}", MIGRATIONS.len()),
        _ => return Ok(()),
    };
    let message = format!("Evenkeel's schema {:?} {fault}: run `client.migrate()` first", schema.name());
    Err(Error::new(ErrorKind::Schema, message))
}

/// The version of the schema, 0 if there is none, or an error if it is too new for this program.
async fn version(connection: &mut impl Transaction, schema: &Schema) -> Result<usize, Error> {
    let exists =
        "select exists (select from pg_catalog.pg_tables where schemaname = $1 and tablename = '_migration')::text";
    if !query_json::<bool>(connection, exists, &[schema.name().into()]).await? {
        return Ok(0);
    }
    recorded_version(connection, schema).await
}

/// The same, of a schema that is known to exist.
pub(crate) async fn recorded_version(connection: &mut impl Transaction, schema: &Schema) -> Result<usize, Error> {
    let history = schema.sql(&format!("select json_build_array(version, compatible_from)::text from ({VERSIONS}) v"));
    let (version, compatible_from): (usize, usize) = query_json(connection, &history, &[]).await?;
    if compatible_from > MIGRATIONS.len() {
        let message = format!(
            "Evenkeel's schema {:?} is at version {version}, which is too new for this program, made for version {}: upgrade the `evenkeel` crate",
            schema.name(),
            MIGRATIONS.len(),
        );
        return Err(Error::new(ErrorKind::Schema, message));
    }
    Ok(version)
}
