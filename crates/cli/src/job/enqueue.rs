use std::{
    error::Error,
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use evenkeel_core::{Enqueued, deadpool_postgres::tokio_postgres::IsolationLevel};
use itertools::Itertools;
use serde::Serialize;

use super::{Options, defaults::Defaults, lines::Lines};
use crate::{
    app::App,
    failure::{Exit, Failure, Result},
    guard::queue_names,
    output::{Progress, text},
};

const LINES: &str = r#"Each line of a file is an object, whose fields win over the flags of the same names:
  {"kind": "export", "queue": "exports", "group": "acme", "payload": {"report": 7}, "delay": "5m"}"#;

#[derive(clap::Args)]
#[command(after_help = LINES)]
pub(crate) struct Args {
    /// The job's kind
    kind: Option<String>,
    /// The job's payload, in JSON
    #[arg(conflicts_with = "file", allow_negative_numbers = true)]
    payload: Option<String>,
    /// Read JSON Lines from this file, or from standard input with `-`
    #[arg(long, short, value_name = "PATH")]
    file: Option<PathBuf>,
    #[command(flatten)]
    defaults: Defaults,
}

#[derive(Serialize)]
struct Added {
    enqueued: u64,
    duplicates: u64,
    /// For a duplicate, that of the job that holds its key.
    ids: Vec<i64>,
}

impl Args {
    pub(super) async fn run(self, app: &App) -> Result {
        let answers = match (&self.kind, &self.payload, &self.file) {
            (Some(kind), Some(payload), _) => self.one(app, kind, payload).await?,
            (_, _, Some(path)) => self.many(app, path).await?,
            _ => {
                return Err(Failure::usage(
                    "give a kind and a payload, such as `export '{}'`, or JSON Lines with `--file PATH` or `--file -`",
                ));
            }
        };
        let duplicates = answers.iter().filter(|answer| answer.is_duplicate()).count() as u64;
        let enqueued = answers.len() as u64 - duplicates;
        let sentence = match answers[..] {
            [only] if only.is_duplicate() => format!("Job {} holds the unique key, so none was enqueued.", only.id()),
            [only] => format!("Enqueued job {}.", only.id()),
            _ if duplicates == 0 => format!("Enqueued {}.", text::count(enqueued, "job")),
            _ => format!(
                "Enqueued {}, and left out {}.",
                text::count(enqueued, "job"),
                text::count(duplicates, "duplicate")
            ),
        };
        let ids = answers.iter().map(|answer| answer.id().into()).collect();
        app.output.say(&Added { enqueued, duplicates, ids }, sentence)
    }

    async fn one(&self, app: &App, kind: &str, payload: &str) -> Result<Vec<Enqueued>> {
        let job = self.defaults.job(&Options::default(), kind, payload)?;
        job.validate()?;
        self.defaults.options.check_names(app).await?;
        Ok(app.client.enqueue_many([job]).detailed().await?)
    }

    async fn many(&self, app: &App, path: &Path) -> Result<Vec<Enqueued>> {
        let queues = if self.defaults.options.create { None } else { Some(queue_names(app).await?) };
        let (input, bytes) = open(path).map_err(|fault| Failure::usage(format!("cannot read {path:?}: {fault}")))?;
        let mut connection = app.client.pool().get().await.map_err(|error| lost(&error, "No job was enqueued"))?;
        let transaction = connection.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await;
        let transaction = transaction.map_err(|error| lost(&error, "No job was enqueued"))?;

        // A faulty line ends the jobs early, and the transaction is then dropped. Reading blocks only this thread,
        // which has nothing else to do.
        let mut fault = None;
        let mut lines = Lines::new(
            BufReader::new(input),
            self.kind.as_ref(),
            &self.defaults,
            queues,
            Progress::bytes("Enqueueing", bytes),
        );
        let jobs = lines.by_ref().map_while(|job| job.map_err(|found| fault = Some(found)).ok()).fuse();
        let answers = app.client.enqueue_many(jobs).detailed().on(&transaction).await;
        let groups = lines.into_groups();
        // Other connections do not see the new jobs yet, which would make every key a known one.
        let answers = match fault.map_or(answers.map_err(Failure::from), Err) {
            Ok(answers) => groups.check(&app.client).await.map(|()| answers),
            failed => failed,
        };
        let answers = answers.map_err(|failure| {
            let end = if failure.message.ends_with(['.', '?']) { "" } else { "." };
            Failure::new(failure.exit, format!("{}{end} No job was enqueued", failure.message))
        })?;
        transaction.commit().await.map_err(|error| lost(&error, "Either all of the jobs were enqueued, or none"))?;
        Ok(answers)
    }
}

/// The input, and its length if that is known.
fn open(path: &Path) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}

fn lost(error: &(dyn Error + 'static), consequence: &str) -> Failure {
    let causes = std::iter::successors(Some(error), |&error| error.source()).join(": ");
    Failure::new(Exit::Unavailable, format!("the database connection failed: {causes}. {consequence}"))
}
