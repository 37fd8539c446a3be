//! Random sequences of operations, each made on both the SQL and a small reference model. Every answer
//! must agree, and so must the views after every step.
//!
//! `MODEL_SEEDS=100` gives each test that many seeds.

mod generate;
mod operation;
mod reference;
mod subject;
mod turns;

use std::panic::AssertUnwindSafe;

use fastrand::Rng;
use futures::FutureExt;

use crate::model::{operation::Operation, reference::Model, subject::Subject};

const STEPS: usize = 250;
const USUAL_SEEDS: u64 = 2;

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_leases_hold() {
    compare(0, Model::default, |rng, model| generate::plain(rng, model, 1)).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_leases_keep_ending() {
    compare(100, Model::default, |rng, model| generate::plain(rng, model, 5)).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_under_all_controls_at_once() {
    compare(200, Model::default, generate::controlled).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_a_crowd_is_held_back() {
    compare(300, Model::default, generate::crowded).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_weighted_groups_vie_for_few_slots() {
    compare(400, Model::of_steady_jobs, generate::scarce).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_jobs_vie_for_resources() {
    compare(500, Model::default, generate::with_resources).await;
}

async fn compare(first_seed: u64, new_model: fn() -> Model, generate: impl Fn(&mut Rng, &Model) -> Operation) {
    let seeds = std::env::var("MODEL_SEEDS").map_or(Ok(USUAL_SEEDS), |seeds| seeds.parse());
    for seed in first_seed..first_seed + seeds.expect("MODEL_SEEDS must be a whole number") {
        let (mut rng, mut model, mut subject) = (Rng::with_seed(seed), new_model(), Subject::new().await);
        let mut log = String::new();
        for step in 0..STEPS {
            let operation = generate(&mut rng, &model);
            log += &format!("{step:4} {operation:?}\n");
            let compared = async {
                let answer = subject.apply(&operation).await;
                log += &format!("       -> {answer:?}\n");
                model.apply(&operation, &answer);
                let (stored, expected) = (subject.rows().await, model.rows());
                for id in stored.keys().chain(expected.keys()) {
                    assert_eq!(stored.get(id), expected.get(id), "job {id}, as stored and as modelled");
                }
            };
            if AssertUnwindSafe(compared).catch_unwind().await.is_err() {
                panic!("seed {seed} failed as said above, at the last of these operations:\n{log}");
            }
        }
    }
}
