use evenkeel::{JobState, Outcome};
use evenkeel_tests::{
    Act, HOUR, Step, Work,
    scene::{queue, take},
};
use serde_json::json;

use crate::kit::Cli;

#[tokio::test]
async fn jobs_are_listed_by_filter_and_in_pages() {
    let cli = Cli::new().await;
    let (acme, birch) = (cli.jobs_of("acme", 3).await, cli.jobs_of("birch", 2).await);
    cli.client.job(birch[0]).cancel().await.unwrap();
    let page = cli.json("job list -g acme -n 2").await;
    assert_eq!([&page["jobs"][0]["id"], &page["next"]], [&json!(acme[2]), &json!(acme[1])]);
    let page = cli.json(&format!("job list -g acme --after {}", acme[1])).await;
    assert_eq!([&page["jobs"][0]["id"], &page["next"]], [&json!(acme[0]), &json!(null)]);
    for (filter, jobs) in [
        ("-s Canceled,dead", 1),
        ("-q main -k work -g acme -g birch -s ready", 4),
        ("--created-since '2 hours ago' --created-before tomorrow", 5),
        ("--created-before 1h", 0),
        ("--created-since -1h", 5),
        ("--finished-since yesterday", 1),
        ("--payload [\"birch\"]", 2),
        ("--ungrouped", 0),
    ] {
        assert_eq!(cli.json(&format!("job list --count {filter}")).await["matched"], jobs, "{filter}");
    }
    cli.run("job list --state failed").await.tells(2, "use one of scheduled, suspended, ready");
    cli.run("job list --payload {").await.tells(2, "--payload is not JSON");
}

#[tokio::test]
async fn a_dead_job_is_shown_with_its_failure_and_is_retried() {
    let cli = Cli::new().await;
    let id = cli.client.enqueue(&Work::of("acme", Act::Fail)).max_attempts(1).await.unwrap();
    let worker = cli.worker().await;
    let error = cli.job_becomes(id, JobState::Dead).await.failures()[0].error().to_owned();
    worker.shutdown().await.unwrap();

    cli.run(&format!("job show #{id}")).await.says("Attempts 1/1").says(&error).says(&format!("job retry {id}"));
    let job = cli.json(&format!("job show {id}")).await;
    assert_eq!([&job["payload"], &job["failures"][0]["error"]], [&json!(["acme", "Fail"]), &json!(error)]);
    cli.run(&format!("job retry --error '{error}'")).await.says("Retried 1 job.");
    assert_eq!(cli.job(id).await.state(), JobState::Ready);
}

#[tokio::test]
async fn two_rescues_in_one_attempt_are_told_apart() {
    let cli = Cli::new().await;
    let id = cli.jobs_of("acme", 1).await[0];
    for _ in 0..2 {
        take(&queue(&cli), 1).await;
        cli.execute("update evenkeel._running set expires_at = now() - interval '1 second'").await;
        cli.execute("select evenkeel._rescue_unserved()").await;
    }
    cli.run(&format!("job show {id}")).await.says("Failure 1").says("Failure 2").says("in attempt 1");
}

#[tokio::test]
async fn a_change_by_id_says_what_it_could_not_do() {
    let cli = Cli::new().await;
    let id = cli.json("job enqueue work {} --delay 1h --create").await["ids"][0].clone();
    cli.run(&format!("job retry {id}")).await.tells(7, "only jobs that are dead or cancelled");
    cli.run(&format!("job run-now {id},000")).await.tells(2, "a whole number");
    cli.run(&format!("job run-now {id}")).await.says("Brought forward 1 job.");
    let ran = cli.run(&format!("job cancel {id} 999 --yes --json")).await.tells(7, "\"error\":\"incomplete\"");
    assert_eq!([&ran.json()["changed"], &ran.json()["not_found"]], [&json!(1), &json!([999])]);
    cli.run(&format!("job delete {id}")).await.says("Deleted 1 job.");
    for command in ["show", "why", "cancel", "retry", "delete"] {
        cli.run(&format!("job {command} {id}")).await.tells(3, &format!("there is no job {id}"));
    }
}

#[tokio::test]
async fn without_a_terminal_many_jobs_are_destroyed_only_with_yes() {
    let cli = Cli::new().await;
    let (acme, _) = (cli.jobs_of("acme", 4).await, cli.jobs_of("birch", 2).await);
    cli.client.job(acme[0]).cancel().await.unwrap();
    cli.feed("job cancel -g acme", "y\n").await.tells(6, "would cancel 3 jobs");
    cli.run("job delete --all").await.tells(6, "would delete 6 jobs");
    cli.run(&format!("job delete {} {}", acme[1], acme[2])).await.tells(6, "would delete 2 jobs");
    cli.run("group erase acme").await.tells(6, "4 jobs");
    cli.run("job delete --yes").await.tells(2, "give ids, a filter, or --all");
    cli.run("job delete -g '' --yes").await.tells(2, "cannot be empty");
    cli.run("job cancel -s succeeded --yes").await.tells(2, "jobs that are scheduled or suspended or ready or running");
    cli.run("job delete -g acme --yes --dry-run")
        .await
        .says("This would delete 4 jobs (of the group \"acme\", in any queue).");
    cli.run("group erase acme --yes --dry-run").await.says("4 jobs");
    assert_eq!(cli.count(JobState::Ready).await, 5);

    cli.run("job cancel -g acme --yes").await.says("Cancelled 3 jobs.");
    cli.run("job delete -s cancelled -y").await.says("Deleted 4 jobs.");
    assert_eq!(cli.value::<i64>("select count(*) from evenkeel.jobs").await, 2);
}

#[tokio::test]
async fn erasing_a_group_leaves_the_others_and_says_if_it_could_not_finish() {
    let cli = Cli::new().await;
    let (acme, _) = (cli.jobs_of("acme", 3).await, cli.jobs_of("birch", 2).await);
    cli.client.assign_tier("acme", "pro").await.unwrap();
    let mut connection = cli.connection().await;
    let holder = connection.transaction().await.unwrap();
    cli.client.job(acme[0]).cancel().on(&holder).await.unwrap();
    cli.run("group erase acme --yes --patience 0s").await.tells(7, "erase it again");
    holder.rollback().await.unwrap();

    cli.run("group erase acme --yes").await.says("Deleted 1 job of the group \"acme\". Nothing of it is left.");
    assert_eq!(cli.client.tier_of("acme").await.unwrap(), None);
    cli.run("group erase birchh --yes").await.tells(3, "nothing was found");
    assert_eq!(cli.count(JobState::Ready).await, 2);
}

/// Runs a command on a terminal, which `script` of util-linux lends it. Gives the question and the exit code.
#[cfg(target_os = "linux")]
async fn answer(cli: &Cli, line: &str, meanwhile: impl Future, answer: &str) -> (String, Option<i32>) {
    use std::process::Stdio;

    use evenkeel_tests::within_patience;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let mut script = tokio::process::Command::new("script");
    script.args(["-qec", &format!("\"$BINARY\" {line}"), "/dev/null"]).env("BINARY", crate::kit::BINARY);
    script.env("DATABASE_URL", &cli.url).env("EVENKEEL_SCHEMA", cli.client.schema()).env("SHELL", "/bin/sh");
    let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut keyboard, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut shown = Vec::new();
    while !shown.ends_with(b"[y/N] ") {
        shown.push(within_patience("the question", screen.read_u8()).await.unwrap());
    }
    meanwhile.await;
    keyboard.write_all(answer.as_bytes()).await.unwrap();
    let end = within_patience("its end", child.wait()).await.unwrap();
    (String::from_utf8_lossy(&shown).into_owned(), end.code())
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn on_a_terminal_it_asks_and_destroys_only_what_it_counted() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 3).await;
    for (reply, counted, code, left) in [("\n", 3, 6, 4), ("Yes\n", 4, 0, 1)] {
        let (question, exit) = answer(&cli, "job delete --group acme", cli.jobs_of("acme", 1), reply).await;
        assert!(question.contains(&format!("This will delete {counted} jobs (of the group \"acme\", ")), "{question}");
        assert_eq!((exit, cli.count(JobState::Ready).await), (Some(code), left));
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_old_job_that_dies_while_the_question_is_open_is_not_deleted() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 2).await;
    let [late, early] = take(&queue(&cli), 2).await.try_into().unwrap();
    early.finish(Outcome::give_up("Out of paper")).await.unwrap();

    let dies = async { late.finish(Outcome::give_up("Out of ink")).await.unwrap() };
    assert_eq!(answer(&cli, "job delete --state dead", dies, "y\n").await.1, Some(0));
    assert_eq!(cli.value::<Vec<i64>>("select array(select id from evenkeel.jobs)").await, [i64::from(late.id())]);
}

#[tokio::test]
async fn a_job_that_still_runs_is_not_said_to_be_cancelled() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 3).await;
    take(&queue(&cli), 1).await;
    cli.run("job cancel -g acme --yes").await.says("Cancelled 2 jobs. Told 1 running job to stop");
}

#[tokio::test]
async fn a_time_that_could_mean_months_deletes_nothing() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    for (time, advice) in [
        ("1M ago", "minutes or months"),
        ("-1M", "minutes or months"),
        ("1M", "minutes or months"),
        ("1m 2d AGO", "minutes or months"),
        ("1Y6M", "`365d`"),
        ("1 month ago", "`30d`"),
        ("P1M", "`30d`"),
    ] {
        cli.run(&format!("job delete --created-since '{time}' --yes")).await.tells(2, advice);
    }
    assert_eq!(cli.count(JobState::Ready).await, 1);
}

#[tokio::test]
async fn the_durations_and_rates_that_are_shown_can_be_given_back() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.run("schedule set quarterly work -q main --every 90d").await.says("every 90d main");
    cli.run("group set main acme --rate 7/90d --burst 3").await.says("7/90d, burst 3 (");
    cli.run("group set main birch --rate '7/90d, burst 3'").await.says("7/90d, burst 3 (");
    cli.run("group set main acme --concurrency 3000000000").await.tells(2, "at most 2147483646");
}

#[tokio::test]
async fn schedules_are_set_listed_and_removed() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.run(
        "schedule set digest work -q main -g acme --cron '0 9 * * mon-fri' --time-zone Europe/Berlin --overlap skip",
    )
    .await
    .says("digest acme 0 9 * * mon-fri (Europe/Berlin) main work");
    let exact = "{\"n\":12345678901234567890123}";
    cli.run(&format!("schedule set sweep work {exact} -q main --every '90 min' --missed-ticks all --json"))
        .await
        .says(exact);
    cli.run("schedule list").await.says("every 1h 30m").says("digest");
    assert_eq!(cli.json("schedule list -n 1").await["next"], json!(["", "sweep"]));
    assert_eq!(cli.json("schedule list --after '' sweep").await["schedules"][0]["overlap"], "skip");

    cli.run("schedule set never work -q main --cron '0 0 30 feb *'").await.tells(2, "never ticks");
    cli.run("schedule set digest work -q main -g acme --every 1h").await.tells(0, "(Europe/Berlin) with the payload");
    cli.run("schedule list -g -7 --after -7 digest").await.exits(0);
    cli.run("schedule list -g Acme").await.tells(3, "Did you mean");
    cli.run("schedule remove digest").await.tells(3, "pass --group");
    cli.run("schedule remove digest -g acme").await.says("Removed");
    assert_eq!(cli.json("schedule list -g acme").await["schedules"], json!([]));
}

#[tokio::test]
async fn why_names_each_reason_as_sql_does_and_gives_its_remedy() {
    let cli = Cli::new().await;
    let step = Step(Some("acme".into()), "order".into(), Act::Nothing);
    let ids = cli.client.enqueue_many([step.clone(), step]).await.unwrap();
    cli.run("queue set main --concurrency 1 --rate 1/h --group-rate 1/h").await.exits(0);
    assert_eq!(take(&cli.client.queue("main"), 1).await.len(), 1);

    for id in &ids {
        let from_sql: Vec<String> =
            cli.value(&format!("select array(select reason from evenkeel.explain({id}))")).await;
        let answer = cli.json(&format!("job why {id}")).await;
        let names: Vec<_> = answer["reasons"].as_array().unwrap().iter().map(|cause| &cause["reason"]).collect();
        assert_eq!(json!(names), json!(from_sql));
    }
    let why = cli.run(&format!("job why {}", ids[1])).await.says(&format!("job why {}", ids[0]));
    why.says("queue set main --concurrency 2")
        .says("queue set main --rate RATE")
        .says("group set main acme --rate RATE");
}

#[tokio::test]
async fn a_filter_brings_forward_only_its_own_jobs() {
    let cli = Cli::new().await;
    for group in ["acme", "acme", "birch"] {
        cli.client.enqueue(&Work::of(group, Act::Nothing)).delay(HOUR).await.unwrap();
    }
    cli.run("job run-now -g acme --yes").await.says("Brought forward 2 jobs.");
    let due = "select array(select group_key from evenkeel.jobs where run_at <= clock_timestamp())";
    assert_eq!(cli.value::<Vec<String>>(due).await, ["acme", "acme"]);
}
