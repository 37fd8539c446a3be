//! Servers that replicate, and clients for them.

use deadpool_postgres::{Manager, Pool};
use evenkeel::{Client, Worker, WorkerBuilder};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, eventually, work};
use tokio_postgres::NoTls;

/// A fixture whose own commits never wait for a standby.
pub(super) async fn fixture_on(postgres: &Postgres) -> Fixture {
    Fixture::on(&format!("{}?options=-csynchronous_commit%3Dlocal", postgres.url()), "evenkeel").await
}

/// Makes commits wait for the standby of this name, or for none if it is empty.
pub(super) async fn wait_for_standby(fixture: &Fixture, name: &str) {
    fixture.execute(&format!("alter system set synchronous_standby_names = '{name}'")).await;
    fixture.execute("select pg_reload_conf()").await;
}

pub(super) async fn synchronous_standby_of(primary: &Postgres, fixture: &Fixture) -> Postgres {
    let standby = Postgres::builder().start_standby_of(primary);
    wait_for_standby(fixture, "standby").await;
    let is_synchronous = "select exists (select from pg_stat_replication where sync_state = 'sync')";
    eventually("the standby is synchronous", async || fixture.value(is_synchronous).await).await;
    standby
}

/// From its return on, every durable commit waits for a standby that is not there.
pub(super) async fn lose_standby(fixture: &Fixture) {
    wait_for_standby(fixture, "absent").await;
    // The setting takes effect when the checkpointer reads it, which it does before it begins a checkpoint.
    let is_read = "select current_setting('synchronous_standby_names') = 'absent'";
    eventually("the server has read the setting", async || fixture.value(is_read).await).await;
    fixture.execute("checkpoint").await;
}

/// The calls that now wait for a standby or behind one that does, each told apart from any other of its backend.
pub(super) async fn standby_waits(fixture: &Fixture) -> Vec<String> {
    let waits = "select concat_ws(' ', pid, query_start, query) from pg_stat_activity
        where wait_event = 'SyncRep' or wait_event_type = 'Lock'";
    fixture.value(&format!("select array({waits})")).await
}

pub(super) fn client(url: &str) -> Client {
    Client::builder().url(url).build().unwrap()
}

pub(super) fn client_on_own_pool(url: &str) -> Client {
    let pool = Pool::builder(Manager::new(url.parse().unwrap(), NoTls)).build().unwrap();
    Client::builder().pool(pool).build().unwrap()
}

pub(super) fn worker(fixture: &Fixture, client: &Client) -> WorkerBuilder {
    Worker::builder(client.clone()).handler(work).share(fixture.journal.clone())
}
