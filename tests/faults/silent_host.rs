//! A worker gives up on a call sooner than `connect_timeout` gives up on a host.

use evenkeel_testing::{Postgres, faults::Link};
use evenkeel_tests::{Fixture, NodeSpec};

use crate::faults::kit::*;

/// Both hosts lead to the same server, the first through `link`.
fn with_two_hosts(fixture: &Fixture, link: &Link, postgres: &Postgres, connect_timeout: u32) -> NodeSpec {
    let (first, _database) = link.url().rsplit_once('/').unwrap();
    let url = format!("{first},127.0.0.1:{}/postgres?connect_timeout={connect_timeout}", postgres.port());
    NodeSpec { url, ..strict(fixture) }
}

#[tokio::test]
async fn a_worker_with_a_short_lease_starts_on_the_second_host_when_the_first_is_silent() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let link = Link::to(postgres.url());
    link.silence();
    let _node = with_two_hosts(&fixture, &link, &postgres, 5).spawn();

    a_round_passes(&fixture).await;
}

#[tokio::test]
async fn a_worker_with_a_short_lease_moves_to_the_second_host_when_the_first_falls_silent() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let link = Link::to(postgres.url());
    let _node = with_two_hosts(&fixture, &link, &postgres, 3600).spawn();
    a_round_passes(&fixture).await;

    link.silence();
    a_round_passes(&fixture).await;
}
