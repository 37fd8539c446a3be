//! PgBouncer in transaction mode, and an application's own pool.

use deadpool_postgres::{Manager, Pool};
use evenkeel::{Client, Context, ErrorKind, JobState::Succeeded, Waited};
use evenkeel_testing::{Postgres, faults::PgBouncer};
use evenkeel_tests::{Act, Event, Fixture, HOUR, Other, Work, eventually, within_patience};
use tokio_postgres::NoTls;

use crate::deployment::routine::{OFTEN, everything_works, polling_worker, worker};

fn own_pool(url: &str, connections: usize) -> Pool {
    Pool::builder(Manager::new(url.parse().unwrap(), NoTls)).max_size(connections).build().unwrap()
}

/// Whatever stays on a server connection would reach PgBouncer's next client.
async fn assert_no_session_state_is_left(fixture: &Fixture) {
    // PgBouncer sets the name and the encoding for each client, and each transaction sets its own mode.
    let left = "select array(
        select 'an advisory lock' from pg_locks where locktype = 'advisory'
        union all select statement from pg_prepared_statements
        union all select pg_listening_channels()
        union all select name from pg_settings
        where source = 'session' and name !~ '^(application_name|client_encoding|transaction_)')";
    // It hands out its server connections in turn.
    for _ in 0..8 {
        assert_eq!(fixture.value::<Vec<String>>(left).await, [""; 0]);
    }
}

#[tokio::test]
async fn everything_works_through_pgbouncer_by_polling() {
    let postgres = Postgres::builder().setting("default_transaction_isolation", "serializable").start();
    let bouncer = PgBouncer::start(&postgres);
    let fixture = Fixture::on(bouncer.url(), "evenkeel").await;
    everything_works(&fixture, polling_worker).await;
    assert_no_session_state_is_left(&fixture).await;
}

#[tokio::test]
async fn everything_works_through_pgbouncer_with_a_direct_url_for_the_listener() {
    let postgres = Postgres::start();
    let bouncer = PgBouncer::start(&postgres);
    let mut fixture = Fixture::on(bouncer.url(), "evenkeel").await;
    fixture.client = Client::builder().url(bouncer.url()).listen_url(postgres.url()).connect().await.unwrap();
    everything_works(&fixture, worker).await;
    assert_no_session_state_is_left(&fixture).await;
}

/// A `LISTEN` would stay on a server connection, whose next clients would get the keys of groups.
#[tokio::test]
async fn a_worker_finds_out_that_it_cannot_listen_through_pgbouncer_and_polls() {
    let postgres = Postgres::start();
    let bouncer = PgBouncer::start(&postgres);
    let fixture = Fixture::on(bouncer.url(), "evenkeel").await;
    let workers_channel: String = fixture.value("select evenkeel._channel()").await;
    let anyone_listens = async || {
        // Open transactions reach all four server connections.
        let connections = futures::future::join_all((0..4).map(|_| fixture.connection())).await;
        for connection in &connections {
            connection.batch_execute("begin").await.unwrap();
        }
        let mut channels = Vec::new();
        for connection in &connections {
            let row = connection.query_typed_one("select array(select pg_listening_channels())", &[]).await.unwrap();
            channels.extend(row.get::<_, Vec<String>>(0));
            connection.batch_execute("commit").await.unwrap();
        }
        assert!(!channels.contains(&workers_channel), "the worker listens");
        !channels.is_empty()
    };

    let _worker = worker(&fixture).poll_interval(OFTEN).start().await.unwrap();
    eventually("the worker tests whether it can listen", &anyone_listens).await;
    eventually("it leaves no channel behind", async || !anyone_listens().await).await;
    let id = fixture.client.enqueue(&Work::of("acme", Act::Nothing)).await.unwrap();
    fixture.job_becomes(id, Succeeded).await;
    assert!(!anyone_listens().await);
}

/// Callers wait out only this kind of error.
#[tokio::test]
async fn an_outage_that_pgbouncer_reports_finds_the_database_unavailable() {
    let postgres = Postgres::start();
    let bouncer = PgBouncer::start(&postgres);
    let fixture = Fixture::on(bouncer.url(), "evenkeel").await;
    let mut connection = fixture.connection().await;
    let obstacle = connection.transaction().await.unwrap();
    obstacle.batch_execute("lock table evenkeel._ready").await.unwrap();
    let job = Work(None, Act::Nothing);
    let (enqueued, ()) = futures::join!(fixture.client.enqueue(&job).into_future(), async {
        let waits = "select exists (select from pg_locks where not granted)";
        eventually("the enqueue waits", async || fixture.value(waits).await).await;
        postgres.crash();
    });
    let error = enqueued.unwrap_err();
    assert_eq!((error.kind(), error.sqlstate()), (ErrorKind::Unavailable, Some("08P01")), "{error}");
}

#[tokio::test]
async fn a_missing_database_behind_pgbouncer_is_a_refusal() {
    let postgres = Postgres::start();
    let bouncer = PgBouncer::start(&postgres);
    let error = Client::connect(&format!("{}?dbname=typo", bouncer.url())).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
}

#[tokio::test]
async fn everything_works_on_an_own_pool_of_one_connection_by_polling() {
    let mut fixture = Fixture::new().await;
    let pool = own_pool(&fixture.url, 1);
    fixture.client = Client::builder().pool(pool).schema(fixture.client.schema()).connect().await.unwrap();
    everything_works(&fixture, |fixture| worker(fixture).poll_interval(OFTEN)).await;
}

#[tokio::test]
async fn everything_works_on_an_own_pool_with_a_url_for_the_listener() {
    let mut fixture = Fixture::new().await;
    let client = Client::builder().pool(own_pool(&fixture.url, 4)).listen_url(&fixture.url);
    fixture.client = client.schema(fixture.client.schema()).connect().await.unwrap();
    everything_works(&fixture, worker).await;
}

#[tokio::test]
async fn a_worker_needs_no_connection_of_an_own_pool_and_changes_none() {
    let mut fixture = Fixture::new().await;
    let pool = own_pool(&fixture.url, 1);
    let session = "select concat(pg_backend_pid(), array(select name from pg_settings where source = 'session'))";
    fixture.client = Client::builder().pool(pool.clone()).schema(fixture.client.schema()).build().unwrap();
    let before: String = fixture.value(session).await;
    let id = fixture.client.enqueue(&Work(None, Act::Nothing)).await.unwrap();

    let held = pool.get().await.unwrap();
    let known_caches = || format!("{:?}", pool.manager().statement_caches);
    let caches_before = known_caches();
    let worker = polling_worker(&fixture).start().await.unwrap();
    fixture.journal.wait_for(1, Event::Ended).await;
    worker.shutdown().await.unwrap();
    assert_eq!(known_caches(), caches_before, "the pool keeps something of each connection that the worker opened");
    drop(held);
    assert_eq!((fixture.job(id).await.state(), fixture.value::<String>(session).await), (Succeeded, before));
}

async fn calls_work_while_handlers_hold_the_whole_pool(fixture: &Fixture, client: Client) {
    async fn busy(_: Other, ctx: Context) -> anyhow::Result<()> {
        let client = ctx.client();
        let mut connection = client.pool().get().await?;
        let transaction = connection.transaction().await?;
        ctx.set_progress("halfway").await?;
        let id = client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).await?;
        client.job(id).cancel().await?;
        assert_eq!(client.job(id).wait::<()>(HOUR).await?, Waited::Cancelled);
        Ok(transaction.commit().await?)
    }

    // Every connection is taken before any handler makes a call.
    let all = (0..client.pool().status().max_size).map(|_| client.pool().get());
    drop(futures::future::try_join_all(all).await.unwrap());
    let ids = fixture.client.enqueue_many((0..32).map(|_| Other(None, Act::Nothing))).await.unwrap();
    let _worker = evenkeel::Worker::builder(client).handler(busy).start().await.unwrap();
    for id in ids {
        assert_eq!(fixture.job_becomes(id, Succeeded).await.attempt(), 1);
    }
}

#[tokio::test]
async fn calls_work_while_handlers_hold_the_default_pool() {
    let fixture = Fixture::new().await;
    let client = Client::builder().url(&fixture.url).schema(fixture.client.schema()).build().unwrap();
    calls_work_while_handlers_hold_the_whole_pool(&fixture, client).await;
}

#[tokio::test]
async fn calls_work_while_handlers_hold_an_own_pool() {
    let fixture = Fixture::new().await;
    let client = Client::builder().pool(own_pool(&fixture.url, 3)).schema(fixture.client.schema()).build().unwrap();
    calls_work_while_handlers_hold_the_whole_pool(&fixture, client).await;
}

#[tokio::test]
async fn calls_open_four_spare_connections_and_only_while_the_application_holds_the_pool() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let client = Client::builder().url(&format!("{}?application_name=app", postgres.url())).build().unwrap();
    let job = Work(None, Act::Nothing);
    let connections_after_a_burst = async || {
        let burst = futures::future::try_join_all(
            (0..64).map(|_| client.enqueue_many([job.clone(), job.clone()]).into_future()),
        );
        within_patience("the enqueues", burst).await.unwrap();
        fixture.value::<i64>("select count(*) from pg_stat_activity where application_name = 'app'").await
    };
    assert_eq!(connections_after_a_burst().await, 10);
    let _held = futures::future::try_join_all((0..10).map(|_| client.pool().get())).await.unwrap();
    assert_eq!(connections_after_a_burst().await, 14);
}
