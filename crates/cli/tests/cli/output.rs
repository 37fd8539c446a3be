use evenkeel::NewJob;
use evenkeel_testing::Postgres;
use evenkeel_tests::within_patience;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::kit::{Cli, command, run};

#[tokio::test]
async fn users_text_cannot_steer_the_terminal_and_is_whole_in_json() {
    let cli = Cli::new().await;
    let key = format!("\u{1b}[2J\u{9b}\u{202e}\n日本{}", "x".repeat(400));
    let payload = format!("{{\r\n\"key\": {}}}", json!(key));
    let id =
        cli.client.enqueue_many([NewJob::from_json("kind\u{202e}", "main", &payload).group(&key)]).await.unwrap()[0];
    let (show, why) = (format!("job show {id}"), format!("job why {id}"));
    for line in
        ["status", "queue show main", "group list", "job list", &show, &why, "doctor", &format!("job show '{key}'")]
    {
        for json in ["", "--json"] {
            let ran = cli.run(&format!("{line} {json}")).await;
            assert!(!(ran.stdout.clone() + &ran.stderr).contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{ran:?}");
        }
    }
    let table = cli.run("group list").await.says(r"\u{1b}[2J\u{9b}\u{202e}\n日本xx").says("x…").stdout;
    assert_eq!(table.lines().count(), 2);
    let job = cli.json(&show).await;
    assert_eq!([&job["group"], &job["payload"]["key"]], [&json!(key); 2]);
}

#[tokio::test]
async fn a_capped_count_is_marked() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 10_001).await;
    cli.run("status").await.says("main 0 10000+ 0 0").says("lower bound");
    cli.run("group list").await.says("1000+");
    assert_eq!(cli.json("status").await["queues"][0]["jobs"]["ready"], json!({ "value": 10_000, "exact": false }));
    cli.run("job cancel --all").await.tells(6, "10001 jobs");
}

#[tokio::test]
async fn watching_shows_changes_and_ends_quietly_when_nobody_reads() {
    let cli = Cli::new().await;
    let mut child = cli.command("status --watch --interval 100ms --json").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut queues = async || {
        let line = within_patience("a look", lines.next_line()).await.unwrap().unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["queues"].as_array().unwrap().len()
    };
    assert_eq!(queues().await, 0);
    cli.jobs_of("acme", 1).await;
    while queues().await == 0 {}
    drop(lines);
    let output = within_patience("its end", child.wait_with_output()).await.unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[tokio::test]
async fn a_closed_pipe_is_no_error_and_hides_none() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 2).await;
    for (line, code) in
        [("migrate --print", 0), ("completions bash", 0), ("--help", 0), ("job list -n 1", 0), ("doctor", 8)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = run(cli.command(line).stdout(writer), b"").await.exits(code);
        assert_eq!(ran.stderr.is_empty(), code == 0, "{ran:?}");
    }
}

#[tokio::test]
async fn no_message_shows_a_password() {
    let postgres =
        Postgres::builder().hba(["local all all trust", "host all guest all reject", "host all all all trust"]).start();
    let url = format!("postgres://guest:hunter2@127.0.0.1:{}/postgres", postgres.port());
    for (line, code) in [
        ("status".to_owned(), 4),
        ("doctor --json".to_owned(), 4),
        ("--help".to_owned(), 0),
        (format!("status {url}"), 2),
        (format!("job show {url}"), 2),
        (format!("job list --limit={url}"), 2),
        ("status 'host=127.0.0.1 password=hunter2'".to_owned(), 2),
        (format!("status --database-url {url}?sslmode=maybe"), 2),
    ] {
        let ran = run(command(&line).env("DATABASE_URL", &url), b"").await.exits(code);
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[tokio::test]
async fn help_and_completions_need_no_database_and_the_rest_say_that_they_do() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        run(&mut command(&format!("completions {shell}")), b"").await.says("group-concurrency");
    }
    run(&mut command("--help"), b"").await.says("Exit codes");
    run(&mut command("stauts"), b"").await.tells(2, "status");
    run(&mut command("status"), b"").await.tells(2, "set DATABASE_URL");
    run(command("status").env("DATABASE_URL", ""), b"").await.tells(2, "set DATABASE_URL");
}
