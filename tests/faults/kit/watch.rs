//! Looking at a worker from outside: at its lease, its connections and its probes.

use evenkeel::Worker;
use evenkeel_tests::{Fixture, eventually, http};

/// Waits until this many of the longest lease have gone by on the database's clock.
pub(crate) async fn leases_pass(fixture: &Fixture, leases: u32) {
    let end = format!("select (clock_timestamp() + {leases} * max(lease))::text from evenkeel._worker");
    let is_over = format!("select clock_timestamp() > '{}'", fixture.value::<String>(&end).await);
    eventually(&format!("{leases} leases pass"), async || fixture.value(&is_over).await).await;
}

pub(crate) async fn leases_run_out(fixture: &Fixture) {
    let none_holds = "select not exists (select from evenkeel._worker where expires_at > clock_timestamp())";
    eventually("every lease runs out", async || fixture.value(none_holds).await).await;
}

/// `url`, with an application name by which [`backends`] finds its connections.
pub(crate) fn named(fixture: &Fixture, url: &str) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}application_name={}", fixture.client.schema())
}

/// The process ids of the [`named`] connections that meet a condition on `pg_stat_activity`.
pub(crate) async fn backends(fixture: &Fixture, condition: &str) -> Vec<i32> {
    let name = fixture.client.schema();
    let pids = format!("select pid from pg_stat_activity where application_name = '{name}' and ({condition})");
    fixture.value(&format!("select array({pids})")).await
}

pub(crate) async fn http_status(worker: &Worker, path: &str) -> u16 {
    http::get(worker, path).await.status
}

pub(crate) async fn readiness_becomes(worker: &Worker, status: u16) {
    eventually(&format!("/readyz answers {status}"), async || http_status(worker, "/readyz").await == status).await;
}
