//! What `explain` and `demand` say of resources.

use std::time::{Duration, SystemTime};

use evenkeel::{JobId, NewJob, Rate, Use, observe::Reason};
use evenkeel_tests::{Act, Fixture};
use evenkeel_tests::{
    HOUR,
    scene::{demand, queue, take},
};

use super::common::{add, add_many, ask, key, using};
use super::scene::{budget, elsewhere, let_time_pass, limit, reasons, take_all};

async fn why(fixture: &Fixture, id: JobId) -> String {
    reasons(fixture, id).await.iter().map(Reason::to_string).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn an_undefined_or_paused_resource_is_named() {
    let fixture = Fixture::new().await;
    let id = add(&fixture, using([key("host", "a"), key("host", "b")], Act::Nothing)).await;
    let undefined = r#"It uses the resource "host", which no worker has declared and nobody has set."#;
    for _ in 0..2 {
        assert_eq!((why(&fixture, id).await.as_str(), demand(&fixture).await.as_str()), (undefined, "0"));
        assert!(take_all(&fixture).await.is_empty());
    }
    limit(&fixture, "host", 1).await;
    assert_eq!((why(&fixture, id).await.as_str(), demand(&fixture).await.as_str()), ("", "1"));

    let host = fixture.client.resource("host");
    host.key("b").pause().await.unwrap();
    assert_eq!(why(&fixture, id).await, r#"Its key "b" of the resource "host" is paused."#);
    assert_eq!(demand(&fixture).await, "0");
    host.pause().await.unwrap();
    assert_eq!(why(&fixture, id).await, r#"Its resource "host" is paused."#);
}

#[tokio::test]
async fn a_full_key_names_its_holders_and_a_reserved_one_the_job_ahead() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 10).await;
    let holder = add(&fixture, NewJob::new(&ask("a", 5)).group("acme")).await;
    take_all(&fixture).await;
    let costly = add(&fixture, ask("a", 8)).await;
    take_all(&fixture).await;
    let cheap = add(&fixture, using([key("tokens", "a")], Act::Nothing)).await;

    let key = r#"Its key "a" of the resource "tokens""#;
    let full = "has 5 of its limit of 10 in use (set for the resource), and it needs 8";
    for _ in 0..2 {
        assert_eq!(why(&fixture, costly).await, format!("{key} {full}. The oldest holder is job {holder}."));
        assert_eq!(why(&fixture, cheap).await, format!("{key} is kept for job {costly}, which is ahead in its line."));
        assert_eq!(demand(&fixture).await, "0");
        assert!(take_all(&fixture).await.is_empty());
    }
}

#[tokio::test]
async fn a_flow_that_has_a_place_keeps_no_room_from_one_that_has_none() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 10).await;
    add_many(&fixture, ask("a", 6), 2).await;
    assert_eq!(take_all(&fixture).await.len(), 1);
    let cheap = add(&fixture, using([key("tokens", "a")], Act::Nothing)).await;
    assert_eq!(why(&fixture, cheap).await, "");
    assert_eq!(take_all(&fixture).await[0].id(), cheap);
}

#[tokio::test]
async fn a_throttled_key_says_when_the_jobs_cost_is_refilled() {
    let fixture = Fixture::new().await;
    budget(&fixture, "tokens", 10).await;
    add(&fixture, ask("a", 7)).await;
    let running = take_all(&fixture).await;
    let (waiting, too_costly) = (add(&fixture, ask("a", 5)).await, add(&fixture, ask("a", 11)).await);
    for (true_cost, hours) in [(7, 2), (10, 5), (30, 25)] {
        running[0].settle("tokens", true_cost).await.unwrap();
        assert!(take_all(&fixture).await.is_empty());
        let [Reason::ResourceThrottled { until, rate, cost: 5, .. }] = reasons(&fixture, waiting).await[..] else {
            panic!("{}", why(&fixture, waiting).await)
        };
        assert_eq!(rate, Rate::per_hour(1).with_burst(10));
        assert!((SystemTime::now() + hours * HOUR).duration_since(until).unwrap() < Duration::from_secs(120));
    }
    assert!(why(&fixture, too_costly).await.ends_with("has a burst of 10, which its cost of 11 can never fit."));
}

#[tokio::test]
async fn demand_is_what_a_large_fetch_takes() {
    for seed in 0..8 {
        let fixture = Fixture::new().await;
        let mut rng = fastrand::Rng::with_seed(seed);
        limit(&fixture, "host", rng.u32(1..4)).await;
        budget(&fixture, "tokens", rng.u32(1..9)).await;
        for round in 0..3 {
            let mut job = || {
                let uses = [Use::new(["host", "tokens", "undefined"][rng.usize(..3)]).with_key(rng.u8(..4))];
                using(uses.into_iter().filter(|_| rng.u8(..5) > 0), Act::Nothing).group(rng.u8(..3))
            };
            fixture.client.enqueue_many((0..20).map(|_| job()).collect::<Vec<_>>()).await.unwrap();
            let (expected, taken) = (demand(&fixture).await, take_all(&fixture).await);
            assert_eq!(
                (expected, demand(&fixture).await),
                (taken.len().to_string(), "0".into()),
                "seed {seed}, round {round}"
            );
            for job in taken.iter().step_by(2) {
                job.complete().await.unwrap();
            }
            let_time_pass(&fixture, 2 * HOUR).await;
        }
    }
}

#[tokio::test]
async fn a_backlog_behind_a_full_key_hides_no_demand_and_a_groups_limit_bounds_it() {
    let fixture = Fixture::new().await;
    limit(&fixture, "tokens", 10).await;
    let of_acme = |name, cost: u32| using([key("tokens", name).with_cost(cost)], Act::Nothing).group("acme");
    add_many(&fixture, of_acme("a", 4), 11_000).await;
    add(&fixture, of_acme("b", 11)).await;
    add_many(&fixture, of_acme("b", 3), 5).await;
    add(&fixture, using([], Act::Nothing).group("acme")).await;
    let acme = queue(&fixture).group("acme");
    assert_eq!((demand(&fixture).await.as_str(), acme.get().await.unwrap().demand().get()), ("6", 6));
    acme.set_concurrency(4).await.unwrap();
    assert_eq!((demand(&fixture).await.as_str(), acme.get().await.unwrap().demand().get()), ("4", 4));
}

#[tokio::test]
async fn due_jobs_and_the_keys_of_lapsed_ones_count_while_no_worker_is_up() {
    let fixture = Fixture::new().await;
    limit(&fixture, "gpu", 2).await;
    add_many(&fixture, elsewhere([Use::new("gpu")], Act::Nothing), 2).await;
    take(&fixture.client.queue("elsewhere"), 2).await;
    add(&fixture, using([Use::new("gpu")], Act::Nothing)).await;
    take_all(&fixture).await;
    add_many(&fixture, using([Use::new("gpu")], Act::Nothing).delay(HOUR), 5).await;
    fixture.execute("update evenkeel._scheduled set run_at = now()").await;
    assert_eq!(demand(&fixture).await, "0");

    fixture.execute("update evenkeel._running set expires_at = now()").await;
    assert_eq!(demand(&fixture).await, "2");
    assert_eq!(fixture.client.queue("elsewhere").demand().await.unwrap().get(), 2);
    assert_eq!(take_all(&fixture).await.len(), 2);
}
