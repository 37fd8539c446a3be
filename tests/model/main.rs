//! Random sequences of operations, each made on both the SQL and a small reference model. Every answer
//! must agree, and so must the views after every step.

mod generate;
mod model;
mod operation;
mod subject;
mod turns;

use std::{ops::Range, panic::AssertUnwindSafe};

use fastrand::Rng;
use futures::FutureExt;

use crate::{model::Model, subject::Subject};

const STEPS: usize = 250;

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_leases_hold() {
    compare(0..4, 1).await;
}

#[tokio::test]
async fn the_sql_agrees_with_the_model_while_leases_keep_ending() {
    compare(100..104, 5).await;
}

async fn compare(seeds: Range<u64>, mishaps: u32) {
    for seed in seeds {
        let (mut rng, mut model, mut subject) = (Rng::with_seed(seed), Model::default(), Subject::new().await);
        let mut log = String::new();
        for step in 0..STEPS {
            let operation = generate::operation(&mut rng, &model, mishaps);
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
