//! What scripts depend on, as the real binary shows it.

use std::collections::BTreeSet;

use evenkeel::JobState;
use evenkeel_tests::{Act, Work, surface, within_patience};
use itertools::Itertools;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::kit::{Cli, command, run};

/// Commands that answer alike, in an order in which each has something to show. Job 1 is dead, and job 2 is ready.
const ANSWERS: &[(&str, &[&str])] = &[
    ("migrate", &["migrate"]),
    ("migrate --print", &["migrate --print"]),
    (
        "queue set, clear, resume, pause, show",
        &[
            "queue set other --create --rate 1/s --group-rate 1/s",
            "queue clear other --concurrency",
            "queue resume other",
            "queue pause other",
            "queue show other",
        ],
    ),
    ("queue move", &["queue move main main work"]),
    ("queue list", &["queue list"]),
    ("queue remove", &["queue remove other"]),
    ("usage", &["usage"]),
    ("usage --daily", &["usage --daily"]),
    ("status", &["status"]),
    ("status --group", &["status --group acme"]),
    (
        "group set, clear, pause, snooze, resume, show",
        &[
            "group set main acme --rate 1/s",
            "group clear main acme --weight",
            "group pause main acme",
            "group snooze main acme 1h",
            "group resume main acme",
            "group show main acme",
        ],
    ),
    ("group list", &["group list"]),
    ("tier set, clear", &["tier set main pro --create --rate 1/s", "tier clear main pro --weight"]),
    ("tier assign, unassign", &["tier assign acme pro", "tier unassign acme"]),
    (
        "resource set, clear, pause, snooze, resume, show",
        &[
            "resource set host --create --rate 1/s",
            "resource set host --tier pro --rate 1/s",
            "resource clear host --concurrency",
            "resource pause host",
            "resource snooze host 1h",
            "resource resume host",
            "resource show host",
        ],
    ),
    (
        "resource set, clear, pause, snooze, resume, show KEY",
        &[
            "resource set host acme --rate 1/s",
            "resource clear host acme --concurrency",
            "resource pause host acme",
            "resource snooze host acme 1h",
            "resource resume host acme",
            "resource show host acme",
        ],
    ),
    ("resource list", &["resource list"]),
    ("resource list RESOURCE", &["resource list host"]),
    ("tier list", &["tier list"]),
    ("job list", &["job list"]),
    ("job list --count", &["job list --count"]),
    ("job show", &["job show 1"]),
    ("job why", &["job why 2"]),
    ("job enqueue", &["job enqueue work {} -q main"]),
    ("job cancel, retry, run-now, edit, delete --dry-run", &["job cancel 2 --dry-run"]),
    (
        "job cancel, retry, run-now, edit, delete",
        &["job edit 2 --set-priority 1", "job cancel 2", "job retry 2", "job run-now --all", "job delete 2"],
    ),
    ("worker list", &["worker list"]),
    ("schedule set", &["schedule set digest work -q main --cron @yearly"]),
    ("schedule list", &["schedule list"]),
    ("schedule remove", &["schedule remove digest"]),
    ("group erase --dry-run", &["group erase acme --dry-run"]),
    ("group erase", &["group erase acme --yes"]),
    ("doctor", &["doctor"]),
    ("serve", &["serve --addr 0"]),
];

#[tokio::test]
async fn the_command_is_as_recorded() {
    let cli = Cli::new().await;
    let worker = cli.worker().await;
    let dead = cli.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(1).await.unwrap();
    cli.job_becomes(dead, JobState::Dead).await;
    cli.client.queue("main").pause().await.unwrap();
    cli.jobs_of("acme", 1).await;

    let parts = [arguments().await, fields_of_a_line(&cli).await, failures(&cli).await, answers(&cli).await];
    surface::compare("commands.txt", &parts.join("\n"));
    worker.shutdown().await.unwrap();
}

/// The help of every subcommand, which clap writes from its model, without the descriptions.
async fn arguments() -> String {
    let (mut text, mut variables, mut unvisited) = (String::new(), BTreeSet::new(), vec![String::new()]);
    while let Some(path) = unvisited.pop() {
        let help = run(&mut command(&format!("{path} -h")), b"").await.exits(0).stdout;
        let words = help.split(|c: char| !c.is_ascii_uppercase() && c != '_');
        variables
            .extend(words.filter(|word| word.starts_with("EVENKEEL_") || *word == "DATABASE_URL").map(str::to_owned));
        for section in help.split("\n\n") {
            let (heading, body) = section.split_once(':').unwrap_or_default();
            let entries = body.lines().filter_map(|line| line.trim().split_once("  "));
            match heading {
                "Usage" => text += &format!("{}\n", body.trim()),
                "Commands" => {
                    let names = entries.map(|(name, _)| name).filter(|name| *name != "help");
                    unvisited.extend(names.rev().map(|name| format!("{path} {name}")));
                }
                "Global" if !path.is_empty() => {}
                "Arguments" | "Options" | "Filter" | "Changes" | "Global" => {
                    for (name, description) in entries.filter(|(name, _)| *name != "-h, --help") {
                        let notes = description.find(" [").map_or("", |start| &description[start..]);
                        text += &format!("  {name}{notes}\n");
                    }
                }
                _ => assert!(!body.contains("  --"), "the flags under {heading:?} are not recorded"),
            }
        }
    }
    format!("{text}\nEnvironment\n{}", indented(variables))
}

async fn fields_of_a_line(cli: &Cli) -> String {
    let refusal = cli.feed("job enqueue --file -", r#"{"?":0}"#).await.exits(2).stderr;
    let (_, fields) = refusal.split_once("expected one of").unwrap();
    format!("Fields of a line for job enqueue --file\n{}", indented(fields.split('`').skip(1).step_by(2)))
}

async fn failures(cli: &Cli) -> String {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    cli.client.queue("main").group("full").set_max_waiting(0).await.unwrap();
    let no_server = tempfile::tempdir().unwrap();
    let (mut codes, mut keys) = (Vec::new(), BTreeSet::new());
    for line in [
        &format!("serve --addr {}", taken.local_addr().unwrap()),
        "job cancel",
        "job show 999",
        &format!("status --database-url 'host={} user=nobody'", no_server.path().display()),
        "status --schema absent",
        "job delete --all",
        "job retry 2",
        "doctor --schema absent",
        "job enqueue work {} -q main -g full",
    ] {
        let ran = cli.run(&format!("--json {line}")).await;
        let error: Value = serde_json::from_str(&ran.stderr).unwrap();
        codes.push(format!("{} {}", ran.code.unwrap(), error["error"].as_str().unwrap()));
        keys.extend(keys_of(&error, ""));
    }
    format!("Exit codes\n{}\nJSON of an error\n{}", indented(codes), indented(keys))
}

async fn answers(cli: &Cli) -> String {
    let mut sections = Vec::new();
    for (title, lines) in ANSWERS {
        let mut keys = BTreeSet::new();
        for line in *lines {
            // The first line is the answer, also of a command that does not end.
            let mut child = cli.command(&format!("--json {line}")).spawn().unwrap();
            let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
            let Some(answer) = within_patience("an answer", output.next_line()).await.unwrap() else {
                panic!("`{line}` gave no answer: {:?}", child.wait_with_output().await);
            };
            keys.extend(keys_of(&serde_json::from_str(&answer).unwrap(), ""));
        }
        sections.push(format!("JSON of {title}\n{}", indented(keys)));
    }
    sections.join("\n")
}

/// As `jq` would name them.
fn keys_of(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().flat_map(|(key, field)| keys_of(field, &format!("{path}.{key}"))).collect()
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().flat_map(|item| keys_of(item, &format!("{path}[]"))).collect()
        }
        _ => vec![path.to_owned()],
    }
}

fn indented(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    lines.into_iter().map(|line| format!("  {line}\n")).join("")
}
