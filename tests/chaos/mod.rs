//! Real worker processes under a seeded schedule of faults, judged by what their handlers record.
//!
//! A seed fixes the faults and the jobs, but not how the machine interleaves them, so a failure may take
//! several runs to come back. `scripts/chaos` runs further seeds.

mod check;
mod database;
mod history;
mod host;
mod limits;
mod protocol;
mod report;
mod round;
mod schedule;
mod trees;
mod usage;
mod workload;

use std::time::{Duration, Instant};

use history::History;
use report::Counts;

#[tokio::test]
async fn every_promise_holds_through_the_faults_of_seed_1() {
    judge_round(1).await;
}

#[tokio::test]
async fn every_promise_holds_through_the_faults_of_seed_2() {
    judge_round(2).await;
}

#[tokio::test]
async fn every_promise_holds_through_the_faults_of_seed_3() {
    judge_round(3).await;
}

#[tokio::test]
async fn trees_hold_through_the_faults_of_seed_1() {
    trees::judge_trees(1).await;
}

#[tokio::test]
#[ignore = "`scripts/chaos` runs this, for as long as asked"]
async fn every_promise_holds_seed_after_seed() {
    let first_seed = setting("CHAOS_SEED").unwrap_or(1);
    let duration = Duration::from_secs(setting("CHAOS_SECONDS").unwrap_or(0));
    let began_at = Instant::now();
    let mut total = Counts::default();
    for rounds in 1.. {
        total.add(&judge_round(first_seed.wrapping_add(rounds - 1)).await);
        trees::judge_trees(first_seed.wrapping_add(rounds - 1)).await;
        if began_at.elapsed() >= duration {
            return print!("no violation in {rounds} rounds and {} s\n{total}", began_at.elapsed().as_secs());
        }
    }
}

async fn judge_round(seed: u64) -> History {
    println!("seed {seed}");
    let history = round::run(seed).await;
    let mut counts = Counts::default();
    counts.add(&history);
    print!("{counts}");

    let violations = check::check(&history);
    assert!(
        violations.is_empty(),
        "seed {seed} failed. Run it again with `scripts/chaos 1s {seed}`.\n{}",
        report::explain(&history, &violations)
    );
    usage::judge(&history);
    history
}

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} is {value:?}, and must be a whole number")))
}
