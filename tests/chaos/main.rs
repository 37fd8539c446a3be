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
mod workload;

use std::time::{Duration, Instant};

use report::Counts;

const USUAL_ROUNDS: u64 = 3;

#[tokio::test]
async fn every_promise_holds_through_faults() {
    let first_seed = setting("CHAOS_SEED").unwrap_or(1);
    let duration = setting("CHAOS_SECONDS").map(Duration::from_secs);
    let began_at = Instant::now();
    let mut total = Counts::default();
    for rounds in 1.. {
        let seed = first_seed.wrapping_add(rounds - 1);
        println!("seed {seed}");
        let history = round::run(seed).await;
        let mut counts = Counts::default();
        counts.add(&history);
        total.add(&history);
        print!("{counts}");

        let violations = check::check(&history);
        assert!(
            violations.is_empty(),
            "seed {seed} failed. Run it again with `scripts/chaos 1s {seed}`.\n{}",
            report::explain(&history, &violations)
        );
        if duration.map_or(rounds == USUAL_ROUNDS, |duration| began_at.elapsed() >= duration) {
            return print!("no violation in {rounds} rounds and {} s\n{total}", began_at.elapsed().as_secs());
        }
    }
}

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} is {value:?}, and must be a whole number")))
}
