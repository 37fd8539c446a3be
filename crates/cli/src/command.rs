//! The top of the command line.

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use evenkeel_core::{Client, ClientBuilder};
use serde_json::json;

use crate::{
    app::{App, DEFAULT_SCHEMA},
    doctor,
    failure::{Failure, Result},
    group, job,
    output::{Output, Progress},
    queue, resource, schedule, serve, status, tier, usage, worker,
};

const EXIT_CODES: &str = "Exit codes:
  0  done                  3  not found               6  not confirmed
  1  failed                4  no database connection  7  not all of it was done
  2  bad usage or input    5  no usable schema        8  doctor found a problem
  9  over a group's quota";

/// Look at Evenkeel's queues, tenants and jobs, and change their limits
#[derive(Parser)]
#[command(name = "evenkeel", version, after_help = EXIT_CODES)]
pub(crate) struct Invocation {
    /// A PostgreSQL URL, or a `key=value` string
    #[arg(
        long,
        global = true,
        env = "DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        help_heading = "Global"
    )]
    database_url: Option<String>,

    /// The schema that holds the jobs
    #[arg(long, global = true, env = "EVENKEEL_SCHEMA", default_value = DEFAULT_SCHEMA, help_heading = "Global")]
    schema: String,

    /// Answer in JSON, for scripts
    #[arg(long, global = true, help_heading = "Global")]
    pub(crate) json: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create the schema, or bring it up to date
    Migrate {
        /// Print the SQL for another tool to run. This needs no database
        #[arg(long)]
        print: bool,
    },
    /// Show every queue's jobs, and what holds them up
    Status(status::Args),
    /// Look at queues, limit, pause and remove them, and move kinds
    #[command(subcommand)]
    Queue(queue::Command),
    /// Look at groups (tenants), limit, pause and erase them
    #[command(subcommand)]
    Group(group::Command),
    /// Look at resources and their keys, limit them and pause them
    #[command(subcommand)]
    Resource(resource::Command),
    /// Give limits to tiers, and put groups in them
    #[command(subcommand)]
    Tier(tier::Command),
    /// Find, explain, enqueue, edit, cancel, retry and delete jobs
    #[command(subcommand)]
    Job(Box<job::Command>),
    /// Show the attempts and the slot time that groups have used
    Usage(usage::Args),
    /// Look at workers
    #[command(subcommand)]
    Worker(worker::Command),
    /// List, set and remove jobs that recur
    #[command(subcommand)]
    Schedule(schedule::Command),
    /// Look for what keeps jobs from running, or will slow them down
    Doctor(doctor::Args),
    /// Serve the dashboard, and /metrics for the whole installation
    Serve(serve::Args),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

impl Invocation {
    pub(crate) async fn run(self) -> Result {
        let Self { database_url, schema, json, command } = self;
        let output = Output::new(json);
        let builder = || builder(database_url.as_deref(), &schema);
        let connect = async || Ok::<_, Failure>(App { client: builder()?.connect().await?, output: Output::new(json) });
        match command {
            Command::Migrate { print: true } => {
                let sql = evenkeel_core::migration_sql(&schema)?;
                if json { output.json(&json!({ "schema": schema, "sql": sql })) } else { output.write(&sql) }
            }
            Command::Migrate { print: false } => migrate(&connect().await?).await,
            Command::Status(args) => args.run(builder, &output).await,
            Command::Queue(command) => command.run(&connect().await?).await,
            Command::Group(command) => command.run(&connect().await?).await,
            Command::Resource(command) => command.run(&connect().await?).await,
            Command::Tier(command) => command.run(&connect().await?).await,
            Command::Job(command) => command.run(&connect().await?).await,
            Command::Usage(args) => args.run(&connect().await?).await,
            Command::Worker(command) => command.run(&connect().await?).await,
            Command::Schedule(command) => command.run(&connect().await?).await,
            Command::Doctor(args) => args.run(builder()?, &output).await,
            Command::Serve(args) => args.run(builder, &output).await,
            Command::Completions { shell } => {
                // The generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "evenkeel", &mut script);
                output.write(&String::from_utf8_lossy(&script))
            }
        }
    }
}

fn builder(url: Option<&str>, schema: &str) -> Result<ClientBuilder> {
    let url = url.filter(|url| !url.trim().is_empty());
    let url = url.ok_or_else(|| Failure::usage("no database is named: set DATABASE_URL, or pass --database-url"))?;
    Ok(Client::builder().url(url).schema(schema))
}

async fn migrate(app: &App) -> Result {
    let progress = Progress::spinner("Migrating");
    app.client.migrate().await?;
    drop(progress);
    let schema = app.client.schema();
    app.output.say(&json!({ "schema": schema }), format!("The schema {schema:?} is up to date."))
}
