//! A document pipeline: split it, read each page at a provider that meters tokens, merge, and wait for an approval.
//!
//! It works until Ctrl-C. Stop it at any moment and start it again: each document goes on where it was.

use std::time::Duration;

use anyhow::Context as _;
use evenkeel::{Client, Context, Job, Rate, Resource, Worker, handler};
use serde::{Deserialize, Serialize};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "ingest", queue = "documents")]
struct Ingest {
    #[job(group)]
    tenant: String,
    text: String,
}

/// It names no group, and so is in that of its document.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read_page", queue = "llm")]
#[job(uses(resource = "tokens", key = provider, cost = tokens))]
struct ReadPage {
    provider: String,
    /// An estimate, which the handler corrects.
    tokens: u32,
    page: String,
}

impl From<&String> for ReadPage {
    fn from(page: &String) -> Self {
        Self { provider: "acme-ai".into(), tokens: 500, page: page.clone() }
    }
}

// This runs from its top after each wait. What is in a step is not done again.
#[handler]
async fn ingest(job: Ingest, ctx: Context) -> anyhow::Result<Option<String>> {
    let pages: Vec<String> = ctx.step("split", async || split(&job.text).await).await?;
    let texts: Vec<String> = ctx.children("pages", pages.iter().map(ReadPage::from)).await?;
    let summary = texts.join(" ");
    ctx.step("ask", async || ask_for_approval(&ctx, &summary).await).await?;
    if ctx.signal("approval", DAY).await? != Some(true) {
        return Ok(None);
    }
    println!("published for {}: {summary}", job.tenant);
    Ok(Some(summary))
}

#[handler]
async fn read_page(job: ReadPage, ctx: Context) -> anyhow::Result<String> {
    tokio::time::sleep(Duration::from_millis(200)).await;
    ctx.settle("tokens", 20 * job.page.len()).await?;
    Ok(job.page.to_uppercase())
}

async fn split(text: &str) -> anyhow::Result<Vec<String>> {
    Ok(text.split_inclusive('.').map(|page| page.trim().to_owned()).collect())
}

async fn ask_for_approval(ctx: &Context, summary: &str) -> anyhow::Result<()> {
    println!("to publish {summary:?}, run: evenkeel job signal {} approval true", ctx.id());
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let url = std::env::var("DATABASE_URL").context("set DATABASE_URL to a PostgreSQL connection string")?;
    let client = Client::connect(&url).await?;
    client.migrate().await?;

    client.enqueue(&Ingest { tenant: "acme".into(), text: "Sales rose. Costs fell. All is well.".into() }).await?;
    // A signal may come before the handler asks for it.
    let id = client.enqueue(&Ingest { tenant: "birch".into(), text: "We have moved. Come and see.".into() }).await?;
    client.job(id).signal("approval", &true).await?;

    let tokens = Resource::new("tokens").rate(Rate::per_minute(60_000).with_burst(1_000));
    Worker::builder(client).resource(tokens).run().await?;
    Ok(())
}

#[cfg(feature = "testing")]
#[tokio::test]
async fn an_approved_document_is_published() {
    use evenkeel::testing::{TestSchema, drain};

    let schema = TestSchema::new().await;
    schema.client().enqueue(&Ingest { tenant: "acme".into(), text: "One. Two.".into() }).await.unwrap();
    let worker = Worker::builder(schema.client().clone())
        .resource(Resource::new("tokens").rate(Rate::per_minute(600).with_burst(500)));
    let drained = drain(worker).signal("approval", &true).await;
    assert_eq!(drained.jobs()[0].output().unwrap(), Some("ONE. TWO."));
}
