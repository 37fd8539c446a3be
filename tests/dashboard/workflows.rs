use evenkeel::{Context, JobState, Worker};
use evenkeel_tests::{Act, Elsewhere, Fixture, HOUR, Work};

use crate::dashboard::common::{Site, enqueue};

async fn ingest(_: Work, ctx: Context) -> anyhow::Result<()> {
    ctx.step("<i>split", async || anyhow::Ok("<b>bold".to_owned())).await?;
    let pages = ctx.children::<()>("pages", vec![Elsewhere(None, Act::Nothing); 2]);
    tokio::try_join!(pages, ctx.signal::<bool>("approval", HOUR))?;
    Ok(())
}

#[tokio::test]
async fn a_workflows_page_shows_its_steps_and_children_and_sends_its_signal() {
    let fixture = Fixture::new().await;
    let _worker = Worker::builder(fixture.client.clone()).handler(ingest).start().await.unwrap();
    let id = enqueue(&fixture, "acme").await;
    fixture.job_becomes(id, JobState::Suspended).await;
    let (site, path) = (Site::of(&fixture.client).await, format!("/job?id={id}"));

    let page = site.get(&path).await;
    page.shows(200, "It waits for 2 of its 2 children")
        .shows(200, "Time line")
        .shows(200, "name=\"name\" value=\"approval\"");
    page.shows(200, "bold").lacks("<b>bold").lacks("<i>split");
    let children = site.get(&page.link("jobs?parent=")).await;
    let child = site.get(&children.shows(200, "2 jobs").link("job?")).await;
    child.shows(200, "Parent").shows(200, &format!("href=\"job?id={id}\"")).lacks("id=\"signal\"");
    site.get("/metrics").await.shows(200, "evenkeel_jobs{queue=\"main\",state=\"suspended\"} 1");

    let form = "action=signal&setting=signal&name=approval&value=";
    site.submit(&path, &format!("{form}yes")).await.shows(400, "The value is not JSON");
    site.submit(&path, &format!("{form}true"))
        .await
        .shows(200, "The signal is sent.")
        .shows(200, "got the signal true");
    site.submit(&path, &format!("{form}false")).await.shows(409, "already has a signal of that name");
}
