//! Rescuing the jobs of a worker that an operator knows to be dead.

use evenkeel::{Client, JobId, JobState};
use evenkeel_testing::Postgres;
use evenkeel_tests::{
    Fixture, HOUR, NodeSpec, eventually,
    scene::{add_held, is_awaited, release, started},
};

use crate::dashboard::common::{Answer, Site};

/// Kills a worker in the middle of a job. Its lease holds for half an hour more, and it has missed a renewal.
async fn kill_a_worker(fixture: &Fixture) -> JobId {
    let id = add_held(fixture, "acme", 1).await[0];
    let mut node = NodeSpec { name: Some("<i>one".to_owned()), lease: Some(HOUR), ..fixture.node() }.spawn();
    started(fixture, id).await;
    node.kill().await;
    // Without its lock file, no neighbour can prove its death.
    fixture.execute("update evenkeel._worker set expires_at = now() + interval '30 minutes', lock_file = null").await;
    id
}

async fn question(site: &Site) -> Answer {
    site.get(&site.get("/workers").await.link("workers?ask=rescue")).await
}

async fn is_live(fixture: &Fixture) -> bool {
    fixture.client.workers().await.unwrap().items()[0].is_live()
}

#[tokio::test]
async fn a_dead_workers_jobs_are_rescued_once_the_operator_vouches_for_its_death() {
    let fixture = Fixture::new().await;
    let id = kill_a_worker(&fixture).await;
    let site = Site::mounted(&fixture.client).await;

    let (first, second) = (question(&site).await, question(&site).await);
    first.shows(200, "You vouch").shows(200, "its 1 running job").shows(200, "If you are wrong");
    first.shows(200, "&#60;i&#62;one").lacks("<i>").lacks("=\"/");
    assert!(is_live(&fixture).await);
    site.agree(&first).await.shows(200, "lease has ended").shows(200, ">lapsed<");

    let heir = fixture.node().builder().start().await.unwrap();
    release(&fixture, id).await;
    fixture.job_becomes(id, JobState::Succeeded).await;
    site.agree(&first).await.shows(200, "lease has ended");
    site.agree(&second).await.shows(404, "There is no worker").shows(404, ">live<");
    heir.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_worker_that_renews_is_not_rescued() {
    let fixture = Fixture::new().await;
    kill_a_worker(&fixture).await;
    let site = Site::mounted(&fixture.client).await;
    let question = question(&site).await;

    let mut connection = fixture.connection().await;
    let renewal = connection.transaction().await.unwrap();
    renewal.batch_execute(&fixture.sql("update evenkeel._worker set expires_at = now() + lease")).await.unwrap();
    let renew = async {
        is_awaited(&fixture, &renewal).await;
        renewal.commit().await.unwrap();
    };
    let (answer, ()) = tokio::join!(site.agree(&question), renew);
    answer.shows(409, "has just renewed its lease, so it is alive. Nothing was changed.");
    assert!(is_live(&fixture).await);
}

#[tokio::test]
async fn a_refusal_that_outlasts_its_request_shows_on_every_page() {
    let fixture = Fixture::new().await;
    kill_a_worker(&fixture).await;
    let renew = "update evenkeel._worker set expires_at = now() + lease";
    fixture.execute(renew).await;
    let site = Site::mounted(&fixture.client).await;

    site.agree_without_waiting(&question(&site).await).await.shows(200, "is under way.");
    fixture.execute(renew).await;
    eventually("the refusal", async || site.get("/queues").await.body.contains("so it is alive")).await;
    assert!(is_live(&fixture).await);
}

#[tokio::test]
async fn a_rescue_needs_a_worker_and_a_role_that_may_change_it() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    kill_a_worker(&fixture).await;
    let rights = "create role reader login; grant usage on schema evenkeel to reader;
        grant select on all tables in schema evenkeel to reader";
    fixture.execute(rights).await;
    let reader = Client::connect(&postgres.url().replace("postgres@", "reader@")).await.unwrap();
    let site = Site::mounted(&reader).await;

    site.get("/workers?ask=rescue&worker=7").await.shows(404, "There is no worker 7");
    site.get("/workers?ask=rescue&worker=one").await.shows(400, "is not a worker");
    site.submit("/workers", "action=rescue&asked=1&worker=99999999999999999999").await.shows(400, "is not a worker");
    site.agree(&question(&site).await).await.shows(403, "database role lacks a right").shows(403, ">live<");
    assert!(is_live(&fixture).await);
}
