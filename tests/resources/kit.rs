//! Resources in the kit for users' tests.

use evenkeel::testing::{TestContext, drain};
use evenkeel::{Context, Error, Outcome, OutcomeKind, Use, Worker};
use evenkeel_tests::HOUR;
use evenkeel_tests::{Act, Elsewhere, Fixture};

use super::common::{Ask, add, add_many, ask, key};
use super::scene::{budget, elsewhere};

async fn answer(job: Ask, ctx: Context) -> Result<Outcome, Error> {
    if job.provider == "busy" {
        return Ok(Outcome::snooze_resource("tokens", HOUR));
    }
    ctx.settle("tokens", job.tokens * 3).await?;
    Ok(Outcome::success())
}

#[tokio::test]
async fn a_test_context_has_the_jobs_uses_and_records_what_is_settled() {
    let test = TestContext::builder(&ask("a", 5)).uses(Use::new("gpu")).build();
    assert_eq!(test.context().uses(), [Use::new("gpu"), key("tokens", "a").with_cost(5)]);
    assert_eq!(test.run(answer).await, Outcome::success());
    assert_eq!((test.settled("tokens"), test.settled("gpu")), (Some(15), None));
    assert!(test.context().settle("tokns", 1).await.is_err());

    assert_eq!(TestContext::new(&ask("busy", 5)).run(answer).await, Outcome::snooze_resource("tokens", HOUR));
    assert_eq!(test.run(|_: Ask| async { Outcome::snooze_resource("tokns", HOUR) }).await.kind(), OutcomeKind::Failed);
}

#[tokio::test]
async fn a_drain_refills_rates_pays_debts_and_ends_snoozes() {
    let fixture = Fixture::new().await;
    add_many(&fixture, ask("a", 10), 4).await;
    add_many(&fixture, elsewhere([key("tokens", "a").with_cost(7)], Act::Nothing), 4).await;
    add(&fixture, ask("busy", 1)).await;
    add(&fixture, ask("b", 11)).await;
    budget(&fixture, "tokens", 10).await;
    let worker = Worker::builder(fixture.client.clone()).handler(answer).handler(|_: Elsewhere| async {});
    let drained = drain(worker).max_runs_per_job(3).await;
    assert_eq!((drained.runs(), drained.succeeded(), drained.waiting()), (11, 8, 2));
}
