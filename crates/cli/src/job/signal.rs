use evenkeel_core::{JobId, Signalled};
use serde_json::{json, value::RawValue};

use crate::{
    app::App,
    failure::{Exit, Failure, Result},
    parse,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The job's id
    #[arg(value_parser = parse::job_id)]
    id: JobId,
    /// The signal's name
    name: String,
    /// Its value, in JSON
    #[arg(default_value = "null", allow_negative_numbers = true)]
    value: String,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let Self { id, name, value } = self;
        let value = serde_json::from_str::<&RawValue>(&value).map_err(|fault| {
            Failure::usage(format!("the value is not JSON: {fault}. Text needs quotes, as in '\"yes\"'"))
        })?;
        let refusal = match app.client.job(id).signal(&name, value).await? {
            Signalled::Delivered => {
                return app
                    .output
                    .say(&json!({ "id": id, "name": name }), format!("Sent job {id} the signal {name:?}."));
            }
            Signalled::NotFound => return Err(Failure::no_job(id)),
            Signalled::Duplicate => "it already has one of that name",
            Signalled::TimedOut => "its wait for it has timed out",
            _ => "it has already finished",
        };
        Err(Failure::new(Exit::Incomplete, format!("job {id} did not get the signal {name:?}: {refusal}")))
    }
}
