//! PostgreSQL answers a commit as usual when its wait for the standby is cut short. A failover would lose that commit.

use evenkeel::Client;
use evenkeel_testing::Postgres;
use evenkeel_tests::{Act, Event, Fixture, eventually};

use super::replication::{
    client, client_on_own_pool, fixture_on, lose_standby, standby_waits, wait_for_standby, worker,
};
use crate::faults::kit::*;

fn with_statement_timeout(postgres: &Postgres) -> String {
    format!("{}?options=-cstatement_timeout%3D1s", postgres.url())
}

async fn no_handler_starts_without_the_standby(fixture: &Fixture, client: &Client, cut_short: impl AsyncFn()) {
    // The end of the first job brings the claim of the second. A poll might not, since upkeep can wait for the standby too.
    let first = enqueue(fixture, "acme", until("lost")).await;
    let id = enqueue(fixture, "acme", Act::Nothing).await;
    let _worker = worker(fixture, client).slots(1).start().await.unwrap();
    recorded(fixture, first, 1, Event::Started).await;
    lose_standby(fixture).await;
    fixture.journal.open("lost");

    eventually("the claim is handed back", async || {
        cut_short().await;
        assert!(records(fixture, id, Event::Started).is_empty(), "the handler started");
        standby_waits(fixture).await.iter().any(|wait| wait.contains(call::HAND_BACK))
    })
    .await;
    wait_for_standby(fixture, "").await;
    succeeds_in_one_run(fixture, id).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_handler_starts_on_a_claim_whose_wait_statement_timeout_cut_short() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let client = client_on_own_pool(&with_statement_timeout(&postgres));
    no_handler_starts_without_the_standby(&fixture, &client, async || {}).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_handler_starts_on_a_claim_whose_wait_an_operator_cancelled() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let cancel = "select pg_cancel_backend(pid) from pg_stat_activity
        where wait_event = 'SyncRep' and query not like '%._abandon_calls(%'";
    no_handler_starts_without_the_standby(&fixture, &client(postgres.url()), async || fixture.execute(cancel).await)
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renewal_whose_wait_statement_timeout_cut_short_extends_no_lease() {
    let postgres = Postgres::start();
    let fixture = fixture_on(&postgres).await;
    let client = client_on_own_pool(&with_statement_timeout(&postgres));
    let _worker = worker(&fixture, &client).lease(LEASE * 2).start().await.unwrap();
    let id = start(&fixture, "acme", until("done")).await;

    lose_standby(&fixture).await;
    recorded(&fixture, id, 1, Event::Dropped).await;
}
