//! The migration as SQL, for other tools to run.

use super::{DEFINITIONS, EXPOSED, MIGRATIONS, VERSIONS};
use crate::{
    Error,
    connection::schema::{Schema, quoted},
};

/// SQL that does what [`Client::migrate`](crate::Client::migrate) does for the schema of this name, to give to sqlx,
/// refinery, Flyway or psql.
///
/// It is one statement, and so applies whole or not at all, inside a transaction or outside one. It applies only the
/// versions that the database lacks, so the same text both creates and upgrades.
///
/// ```
/// # use evenkeel_core::migration_sql;
/// let sql = migration_sql("jobs")?;
/// assert!(sql.contains(r#"create table "jobs"._migration"#));
/// # Ok::<(), evenkeel_core::Error>(())
/// ```
pub fn migration_sql(schema: &str) -> Result<String, Error> {
    let schema = Schema::new(schema)?;
    let (name, identifier, latest) = (schema.name(), quoted(schema.name()), MIGRATIONS.len());
    let step = |version: usize, sql: &str| {
        format!(
            "    if applied < {version} then execute $evenkeel_step$\n{}$evenkeel_step$; end if;\n",
            schema.sql(sql)
        )
    };
    let mut steps: String = (1..).zip(MIGRATIONS).map(|(version, sql)| step(version, sql)).collect();
    steps += &step(latest, DEFINITIONS);
    let versions = schema.sql(VERSIONS);
    Ok(format!(
        "-- Creates Evenkeel's schema {identifier}, or brings it up to version {latest}. It is safe to run again.
do $evenkeel_migration$
declare
    applied int := 0;
    oldest_program int;
    checks_bodies text := current_setting('check_function_bodies');
    shown_messages text := current_setting('client_min_messages');
begin
    -- Or there would be a notice for each old function that a new schema does not have to drop.
    perform set_config('client_min_messages', 'warning', true);
    if current_setting('server_encoding') <> 'UTF8' or current_setting('server_version_num')::int < 140000 then
        raise 'Evenkeel needs PostgreSQL 14 or later, with the encoding UTF8';
    end if;
    perform pg_advisory_xact_lock(hashtextextended('evenkeel migration of {name}', 0));
    if not exists (select from pg_catalog.pg_namespace where nspname = '{name}') then
        create schema {identifier};
    elsif exists (select from pg_catalog.pg_tables where schemaname = '{name}' and tablename = '_migration') then
        execute $evenkeel_step$
{versions}$evenkeel_step$ into applied, oldest_program;
    end if;
    if oldest_program > {latest} then
        raise 'Evenkeel''s schema is at version %, which is too new for this SQL, made for version {latest}', applied;
    end if;

{steps}
    if not {identifier}.mend_privileges() then
        raise warning '{EXPOSED}: run this as the schema''s owner';
    end if;
    perform {identifier}._repair_ids(false);
    -- The transaction may go on, with statements that are not ours.
    perform set_config('check_function_bodies', checks_bodies, true);
    perform set_config('client_min_messages', shown_messages, true);
end $evenkeel_migration$;
"
    ))
}
