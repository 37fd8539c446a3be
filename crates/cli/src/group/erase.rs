use std::time::Duration;

use serde_json::json;

use crate::{
    app::{App, shell_word},
    failure::{Exit, Failure, Result},
    guard::{Consent, IfNew, known_group},
    output::{Progress, text},
    parse,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The group's key
    #[arg(value_parser = parse::key, allow_negative_numbers = true)]
    group: String,
    #[command(flatten)]
    consent: Consent,
    /// How long to wait for its handlers to stop
    #[arg(long, default_value = "30s", value_parser = parse::duration, value_name = "DURATION")]
    patience: Duration,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { group, consent, patience } = self;
        let counting = Progress::spinner("Counting");
        let jobs = app.client.jobs().group(&group).count().exact().await?.get();
        drop(counting);
        let is_known = jobs > 0 || known_group(app, None, &group, IfNew::Refuse).await?;
        let deed = format!(
            "erase the group {group:?} from every queue for good: {}, and its schedules and settings",
            text::count(jobs, "job")
        );
        if consent.dry_run {
            return app.output.say(&json!({ "group": group, "matched": jobs }), format!("This would {deed}."));
        }
        consent.ask(&deed)?;

        let progress = Progress::jobs("Erasing", jobs);
        let erased = app
            .client
            .erase_group(&group)
            .patience(patience)
            .on_progress(|so_far| progress.reach(so_far.jobs()))
            .await?;
        drop(progress);
        let value =
            json!({ "group": group, "matched": jobs, "deleted": erased.jobs(), "complete": erased.is_complete() });
        let deleted = format!("Deleted {} of the group {group:?}.", text::count(erased.jobs(), "job"));
        if erased.is_complete() && !is_known {
            return Err(Failure::not_found(format!("nothing was found of the group {group:?}: check the key")));
        } else if erased.is_complete() {
            return app.output.say(&value, format!("{deleted} Nothing of it is left."));
        }
        app.output.say(&value, deleted)?;
        let message = format!(
            "some of the group is left, as a handler or a fetch still has a job, a transaction holds one, or new jobs \
            keep coming: see `{}`, and erase it again. Its jobs start again within a minute",
            app.command("job list", &[], &format!("--group={}", shell_word(&group)))
        );
        Err(Failure::new(Exit::Incomplete, message))
    }
}
