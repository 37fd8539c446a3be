use evenkeel_core::{JobFilter, JobId, JobInfo};
use serde::Serialize;
use serde_json::json;

use super::filter::Filter;
use crate::{
    app::App,
    failure::Result,
    output::{Progress, Table, text},
    paging, parse,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The most jobs
    #[arg(long, short = 'n', default_value = "50", value_parser = paging::limit(), value_name = "NUMBER")]
    limit: usize,
    /// Go on after this job
    #[arg(long, value_parser = parse::job_id, value_name = "ID")]
    after: Option<JobId>,
    /// List by rising ids
    #[arg(long)]
    oldest_first: bool,
    /// Only say how many match, however long counting takes
    #[arg(long, conflicts_with_all = ["limit", "after", "oldest_first"])]
    count: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Serialize)]
struct Listed<'a> {
    jobs: &'a [JobInfo],
    next: Option<JobId>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let matching = self.filter.jobs(app).await?;
        if self.count {
            let jobs = count(&matching).await?;
            if jobs == 0 {
                self.filter.check_groups(app).await?;
            }
            return app.output.say(&json!({ "matched": jobs }), jobs.to_string());
        }
        let (jobs, next) = self.read(&matching).await?;
        if jobs.is_empty() {
            self.filter.check_groups(app).await?;
        }
        let listed = Listed { jobs: &jobs, next };
        let headings = [">ID", "STATE", "QUEUE", "KIND", "GROUP", ">ATTEMPTS", "CREATED", "LAST ERROR"];
        app.output.show(&listed, Table::new(headings, jobs.iter().map(row)))?;
        if let Some(next) = next {
            app.output.note(format!("There are more: add --after {next}, or a higher --limit."));
        }
        Ok(())
    }

    /// A page can come back short or empty before the search is over.
    async fn read(&self, matching: &JobFilter) -> Result<(Vec<JobInfo>, Option<JobId>)> {
        let _progress = Progress::spinner("Searching");
        let (mut jobs, mut cursor) = (Vec::new(), self.after);
        loop {
            let list = matching.list().after(cursor).limit((self.limit - jobs.len()).min(paging::LARGEST_PAGE));
            let page = if self.oldest_first { list.oldest_first() } else { list }.await?;
            cursor = page.cursor();
            jobs.extend(page.into_items());
            if cursor.is_none() || jobs.len() >= self.limit {
                return Ok((jobs, cursor));
            }
        }
    }
}

async fn count(matching: &JobFilter) -> Result<u64> {
    let _progress = Progress::spinner("Counting");
    Ok(matching.count().exact().await?.get())
}

fn row(job: &JobInfo) -> [String; 8] {
    [
        job.id().to_string(),
        job.state().to_string(),
        job.queue().to_owned(),
        job.kind().to_owned(),
        text::or_dash(job.group()),
        job.attempts("/"),
        text::relative(job.created_at()),
        job.failures().last().and_then(|failure| failure.error().lines().next()).unwrap_or_default().to_owned(),
    ]
}
