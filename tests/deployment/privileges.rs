//! The grants of docs/upgrades.md, exactly as they stand there.

use std::time::SystemTime;

use evenkeel::{Job, JobState, Message, NewJob, Unique, observe::Severity};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Fixture, HOUR, QUEUE, Step, Work};
use serde::{Deserialize, Serialize};
use tokio_postgres::error::SqlState;

use crate::deployment::{
    migration::restore_as,
    routine::{client, everything_works, url, worker},
};

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "signed_up")]
struct SignedUp;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "welcome", queue = "mail", subscribe)]
struct Welcome(SignedUp);

fn documented_grants() -> String {
    let (_, section) = include_str!("../../docs/upgrades.md").split_once("## Privileges").unwrap();
    section.split("```sql").skip(1).map(|block| block.split_once("```").unwrap().0).collect()
}

/// The fixture of an owner who is no superuser, and has made the grants.
async fn owner(postgres: &Postgres) -> Fixture {
    let roles =
        "create role owner login; create role producer login; create role reader login; create role worker login;
        create schema evenkeel authorization owner;
        revoke temporary on database postgres from public";
    let superuser = client(postgres.url(), "evenkeel");
    superuser.pool().get().await.unwrap().batch_execute(roles).await.unwrap();
    let owner = Fixture::on(&url(postgres, "owner", "postgres"), "evenkeel").await;
    owner.execute(&documented_grants()).await;
    owner.client.subscribe::<Welcome>().await.unwrap();
    owner
}

/// This connects and calls `migrate`, as every process may.
async fn role(postgres: &Postgres, name: &str) -> Fixture {
    Fixture::on(&url(postgres, name, "postgres"), "evenkeel").await
}

/// What a later version does: it drops whatever changes its shape, and then all is defined again.
async fn migrate_again(owner: &Fixture) {
    let script = evenkeel_core::migration_sql("evenkeel").unwrap();
    let definitions = script.rsplit("$evenkeel_step$").nth(1).unwrap();
    let drops = "drop function evenkeel.fetch, evenkeel._insert; drop view evenkeel.jobs";
    owner.connection().await.batch_execute(&format!("begin; {drops}; {definitions} commit")).await.unwrap();
}

async fn assert_denied(role: &Fixture, sql: &str) {
    let error = role.connection().await.batch_execute(sql).await.expect_err(sql);
    assert_eq!(error.code(), Some(&SqlState::INSUFFICIENT_PRIVILEGE), "{sql}: {error:?}");
}

async fn assert_changes_nothing(role: &Fixture) {
    for call in [
        "fetch('main')",
        "extend(1, 1, '1 minute')",
        "purge()",
        "assign_tier('acme', 'pro')",
        "subscribe('signed_up', 'spy', 'mail')",
        "unsubscribe('signed_up', 'welcome')",
    ] {
        assert_denied(role, &format!("select evenkeel.{call}")).await;
    }
    let denied = Some(SqlState::INSUFFICIENT_PRIVILEGE.code());
    assert_eq!(role.client.job(1).delete().await.unwrap_err().sqlstate(), denied);
    assert_eq!(role.client.queue(QUEUE).pause().await.unwrap_err().sqlstate(), denied);
}

/// Adds nine jobs.
async fn enqueue_in_every_way(producer: &Fixture, key: &str) {
    let (client, job) = (&producer.client, Work::of("acme", Act::Nothing));
    client.enqueue(&job).await.unwrap();
    client.enqueue(&job).delay(HOUR).deadline(SystemTime::now() + 2 * HOUR).await.unwrap();
    client.enqueue_many(vec![Step(None, key.into(), Act::Nothing); 2]).await.unwrap();
    let debounced = NewJob::new(&job).unique_key(key).unique(Unique::debounce(HOUR, HOUR));
    let id = client.enqueue_many([debounced.clone()]).await.unwrap();
    assert_eq!(client.enqueue_many([debounced]).await.unwrap(), id);
    client.publish(&SignedUp).await.unwrap();

    let mut connection = producer.connection().await;
    let transaction = connection.transaction().await.unwrap();
    client.enqueue(&job).on(&transaction).await.unwrap();
    transaction.commit().await.unwrap();
    producer
        .execute("select evenkeel.enqueue('work', '1', 'main', null), evenkeel.publish('signed_up', '1', null)")
        .await;
}

#[tokio::test]
async fn a_producer_enqueues_in_every_way_and_does_nothing_else_before_and_after_a_migration() {
    let postgres = Postgres::start();
    let (owner, producer) = (owner(&postgres).await, role(&postgres, "producer").await);
    enqueue_in_every_way(&producer, "before").await;
    migrate_again(&owner).await;
    enqueue_in_every_way(&producer, "after").await;
    assert_eq!(owner.value::<i64>("select count(*) from evenkeel.jobs").await, 18);

    let usable = "select array(
        select relname::text from pg_class
        where relnamespace = 'evenkeel'::regnamespace and relkind in ('r', 'v', 'S')
            and has_table_privilege(oid, 'select, insert, update, delete, truncate'))";
    assert_eq!(producer.value::<Vec<String>>(usable).await, ["_migration"]);
    let with_owners_rights = "select array(
        select proname::text from pg_proc where pronamespace = 'evenkeel'::regnamespace and prosecdef order by 1)";
    let expected =
        ["_advance_ids", "_fan_out", "_insert", "_new_ids", "_raise_claim_tokens", "_repair_ids", "_send_signal"];
    assert_eq!(producer.value::<Vec<String>>(with_owners_rights).await, expected);
    for sql in ["table evenkeel.jobs", "select evenkeel.explain(1)", "select evenkeel.groups('main')"] {
        assert_denied(&producer, sql).await;
    }
    assert_changes_nothing(&producer).await;
}

#[tokio::test]
async fn after_a_migration_a_worker_does_everything_and_a_reader_only_reads() {
    let postgres = Postgres::start();
    migrate_again(&owner(&postgres).await).await;
    let (working, reader) = (role(&postgres, "worker").await, role(&postgres, "reader").await);
    everything_works(&working, worker).await;
    working.client.unsubscribe("signed_up", "welcome").await.unwrap();
    working.client.subscribe::<Welcome>().await.unwrap();
    let id = working.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();

    let (client, queue) = (&reader.client, reader.client.queue(QUEUE));
    assert_eq!(reader.job(id).await.state(), JobState::Ready);
    assert!(client.job(id).explain().await.unwrap().is_some());
    assert!(client.jobs().group("acme").count().await.unwrap().is_exact());
    assert!(client.jobs().list().limit(1).await.unwrap().cursor().is_some());
    assert_eq!(queue.get().await.unwrap().unwrap().demand().get(), 1);
    assert_eq!(queue.groups().await.unwrap().items()[0].key(), "acme");
    assert!(queue.rollups(HOUR, 2).await.unwrap().iter().any(|hour| hour.succeeded() > 0));
    assert!(client.workers().await.unwrap().items().is_empty());

    assert_denied(&reader, "select evenkeel.enqueue('work', '1', 'main', null)").await;
    assert_denied(&reader, "select evenkeel.publish('signed_up', '1', null)").await;
    assert_changes_nothing(&reader).await;
}

#[tokio::test]
async fn after_a_restore_without_privileges_the_grants_or_any_migration_keep_a_reader_from_enqueuing() {
    let postgres = Postgres::start();
    let theirs = "create function evenkeel._theirs() returns int language sql security definer as 'select 1'";
    owner(&postgres).await.execute(theirs).await;
    let open_to_all = "select array(select proname::text from pg_proc
        where pronamespace = 'evenkeel'::regnamespace and prosecdef and has_function_privilege('public', oid, 'execute'))";
    let versions =
        "select string_agg(xmin::text, ' ' order by oid) from pg_proc where pronamespace = 'evenkeel'::regnamespace";

    for remedy in ["grants", "migrate", "printed"] {
        restore_as(&postgres, "postgres", remedy, "--no-acl").await;
        let as_owner = client(&url(&postgres, "owner", remedy), "evenkeel");
        let connection = as_owner.pool().get().await.unwrap();
        let apply = async || match remedy {
            "grants" => connection.batch_execute(&documented_grants()).await.unwrap(),
            "migrate" => drop(futures::future::try_join_all((0..5).map(|_| as_owner.migrate())).await.unwrap()),
            _ => connection.batch_execute(&evenkeel_core::migration_sql("evenkeel").unwrap()).await.unwrap(),
        };
        let grants = "grant usage on schema evenkeel to reader, producer; grant select on all tables in schema evenkeel to reader;
            grant execute on all routines in schema evenkeel to producer";
        connection.batch_execute(grants).await.unwrap();

        // A role that cannot mend it still starts.
        let reader = Fixture::on(&url(&postgres, "reader", remedy), "evenkeel").await;
        let finding =
            async || reader.client.diagnose().await.unwrap().into_iter().find(|found| found.check() == "privileges");
        let found = finding().await.expect("doctor says so");
        assert!(found.severity() == Severity::Problem && found.summary().contains("_insert"), "{found:?}");

        apply().await;
        assert_denied(&reader, "select evenkeel.enqueue('work', '1', 'main', null)").await;
        assert_eq!(reader.value::<Vec<String>>(open_to_all).await, ["_theirs"]);
        assert_eq!(finding().await.unwrap().severity(), Severity::Ok);
        let producer = Fixture::on(&url(&postgres, "producer", remedy), "evenkeel").await;
        producer.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();

        let before: String = reader.value(versions).await;
        as_owner.migrate().await.unwrap();
        assert_eq!(reader.value::<String>(versions).await, before, "a sound schema is only read");
    }
}
