use std::time::{Duration, SystemTime};

use evenkeel::{JobId, JobState};
use evenkeel_tests::eventually;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::kit::Cli;

fn first_id(answer: &Value) -> JobId {
    answer["ids"][0].as_i64().unwrap().into()
}

#[tokio::test]
async fn one_job_gets_its_options_and_a_duplicate_is_named() {
    let cli = Cli::new().await;
    let line =
        "job enqueue work [null,\"Nothing\"] -q main -g acme --priority -3 --max-attempts 2 --unique-key k --create";
    let id = first_id(&cli.json(line).await);
    let job = cli.job(id).await;
    assert_eq!((job.group(), job.priority(), job.max_attempts()), (Some("acme"), -3, Some(2)));
    cli.run(line).await.says(&format!("Job {id} holds the unique key"));
    cli.run("job enqueue work {report:7} -q main").await.tells(2, "the payload is not JSON");
    cli.feed("job enqueue work -q main", "{}\n").await.tells(2, "--file");

    let worker = cli.worker().await;
    cli.job_becomes(id, JobState::Succeeded).await;
    worker.shutdown().await.unwrap();
}

#[tokio::test]
async fn lines_keep_their_numbers_whatever_editor_wrote_them() {
    let cli = Cli::new().await;
    let numbers = r#"{"big":123456789012345678901234567890,"fine":0.10000000000000000001,"zero":1.0}"#;
    let lines = format!(
        "\u{feff}{{\"payload\":{numbers},\"group\":18446744073709551616}}\r\n\r\n  \n\
        {{\"kind\":\"other\",\"payload\":null,\"delay\":\"1h\"}}"
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines).unwrap();
    let answer = cli.json(&format!("job enqueue work -g acme --create --file '{}'", file.path().display())).await;
    assert_eq!(answer["enqueued"], 2);

    cli.run(&format!("job show {}", answer["ids"][0])).await.says(numbers).says("Group 18446744073709551616");
    cli.run("job list --json").await.says(numbers);
    let job = cli.json(&format!("job show {}", answer["ids"][1])).await;
    assert_eq!(
        json!([job["kind"], job["group"], job["state"], job["payload"]]),
        json!(["other", "acme", "scheduled", null])
    );
    cli.feed("job enqueue --file -", "").await.says("Enqueued 0 jobs.");
}

#[tokio::test]
async fn a_faulty_line_is_named_and_no_job_is_added() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    let long = format!("{{\"payload\":\"{}\"}}", "x".repeat(3 << 20));
    let faults: [(&[u8], _, _); 11] = [
        (b"{}\r{}", 2, "a line of its own"),
        (b"{\"payload\":", 2, "at column 11"),
        (b"[{}]", 2, "not a JSON object"),
        (b"{\"grup\":\"acme\"}", 2, "unknown field `grup`"),
        (b"{\"group\":1.5}", 2, "a key must be"),
        (b"{\"delay\":\"5\"}", 2, "with a unit"),
        (b"{\"max_attempts\":0}", 2, "max_attempts is 0"),
        (b"{\"payload\":\"\\u0000\"}", 2, "NUL"),
        (b"\xff\xfe{\0", 2, "not UTF-8"),
        (long.as_bytes(), 2, "2 MiB"),
        (b"{\"queue\":\"mian\"}", 3, "Did you mean \"main\"?"),
    ];
    for (line, code, cause) in faults {
        let ran = cli.feed("job enqueue work -q main -f -", [b"{}\n\n", line, b"\n{}\n"].concat()).await;
        ran.tells(code, "line 3: ").tells(code, cause).tells(code, "No job was enqueued");
    }
    cli.run("job enqueue -f no-such-file").await.tells(2, "cannot read \"no-such-file\"");
    assert_eq!(cli.count(JobState::Ready).await, 1);
}

#[tokio::test]
async fn a_line_whose_group_looks_misspelt_is_refused_as_the_flag_is() {
    let cli = Cli::new().await;
    cli.jobs_of("acme", 1).await;
    cli.client.job(cli.jobs_of("history", 1).await[0]).cancel().await.unwrap();
    cli.client.assign_tier("tiered", "pro").await.unwrap();
    cli.run("schedule set digest work -q main -g scheduled --every 1d").await.exits(0);
    let line = |key: &str| format!("{}\n", json!({ "group": key }));

    // Few keys are looked up one by one, and many together.
    for others in [1, 50] {
        let lines: String = (0..others).map(|tenant| line(&format!("new-{tenant}"))).collect();
        for key in ["ACME", "acme ", "History", "TIERED", "Scheduled", "NEW-0"] {
            let ran = cli.feed("job enqueue work -q main -f -", lines.clone() + &line(key)).await;
            let suggestion = format!("Did you mean {:?}? If you mean it, pass --create.", key.trim().to_lowercase());
            ran.tells(3, &format!("line {}: ", others + 1)).tells(3, &suggestion).tells(3, "No job was enqueued");
        }
    }
    cli.feed("job enqueue work -q main -g Acme -f -", "{}\n").await.tells(3, "Did you mean \"acme\"?");
    assert_eq!(cli.count(JobState::Ready).await, 1);

    cli.feed("job enqueue work -q main -f - --create", line("ACME")).await.says("Enqueued job");
    let both_are_known = ["ACME", "acme", "birch"].map(line).concat();
    cli.feed("job enqueue work -q main -f -", both_are_known).await.says("Enqueued 3 jobs.");
}

#[tokio::test]
async fn lines_are_sent_as_they_come_and_taken_back_after_a_late_fault() {
    let cli = Cli::new().await;
    let mut child = cli.command("job enqueue work --create -f -").spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all("{}\n".repeat(10_001).as_bytes()).await.unwrap();
    let sent = "select last_value >= 10000 from evenkeel._job_id";
    eventually("jobs arrive before the input ends", async || cli.value(sent).await).await;
    input.write_all(b"oops\n").await.unwrap();

    let output = child.wait_with_output().await.unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("line 10002: "), "{output:?}");
    assert_eq!(cli.count(JobState::Ready).await, 0);
}

#[tokio::test]
async fn times_and_durations_are_read_as_people_type_them() {
    let cli = Cli::new().await;
    let due = async |flag: &str, text: &str| {
        let answer = cli.json(&format!("job enqueue work {{}} --create {flag} '{text}'")).await;
        cli.job(first_id(&answer)).await.run_at()
    };
    let instant = SystemTime::try_from("2131-05-17T04:00:00Z".parse::<jiff::Timestamp>().unwrap()).unwrap();
    for text in [
        "2131-05-17T04:00:00Z",
        "2131-05-17 06:00:00+02:00",
        "2131-05-17 06:00:00 +0200",
        "2131-05-17 04:00 UTC",
        "2131-05-17 6am Europe/Berlin",
        "2131-05-17T00:00",
        "2131-05-17 0:00",
        "2131-05-17",
        "2131/05/17",
        "17.05.2131 00:00",
        "17 may 2131 4:00 UTC",
        "May 17, 2131, 6 am Europe/Berlin",
    ] {
        assert_eq!(due("--run-at", text).await, instant, "{text}");
    }
    let minutes_to = |time: SystemTime| time.duration_since(SystemTime::now()).unwrap_or(Duration::ZERO).as_secs() / 60;
    for (flag, text) in
        [("--run-at", "in 90 Minutes"), ("--run-at", "1h30m"), ("--delay", "1.5h"), ("--delay", "PT90M")]
    {
        assert!((88..=90).contains(&minutes_to(due(flag, text).await)), "{text}");
    }
    for (text, clock, hours) in [("04:30", "04:30", 25), ("tomorrow at 9:30 PM", "21:30", 47)] {
        let (asked_at, time) = (SystemTime::now(), due("--run-at", text).await);
        let local = jiff::Timestamp::try_from(time).unwrap().in_tz("America/New_York").unwrap();
        assert_eq!(local.strftime("%H:%M").to_string(), clock);
        assert!(time >= asked_at && minutes_to(time) <= hours * 60, "{text}");
    }
    for (flag, cause) in [
        ("--delay 30", "with a unit"),
        ("--delay 5M", "minutes or months"),
        ("--delay '18446744073709551615s 1000ms'", "too long"),
        ("--run-at 05/06/2131", "is not a time"),
        ("--delay 1,000s", "a comma in a number"),
        ("--run-at 31-05-17", "is not a time"),
        ("--run-at 17.05.31", "is not a time"),
        ("--run-at 2131-02-30", "is not a time"),
        ("--run-at 25:00", "is not a time"),
        ("--run-at 'in 99999999d'", "is not a time"),
    ] {
        cli.run(&format!("job enqueue work {{}} {flag}")).await.tells(2, cause);
    }
}

#[tokio::test]
async fn a_job_gets_the_uses_of_its_line_or_else_of_the_flag() {
    let cli = Cli::new().await;
    let flag = r#"--create --uses '[{"resource": "tokens", "key": "acme-ai", "cost": 900}, {"resource": "gpu"}]'"#;
    let id = first_id(&cli.json(&format!("job enqueue work {{}} {flag}")).await);
    cli.run(&format!("job show {id}")).await.says(r#"Uses gpu tokens "acme-ai" × 900"#);

    let lines = "{}\n{\"uses\": [{\"resource\": \"host\", \"key\": 7}]}";
    let answer = cli.feed(&format!("--json job enqueue work --file - {flag}"), lines).await.exits(0).json();
    assert_eq!(cli.job(first_id(&answer)).await.uses(), cli.job(id).await.uses());
    let job = cli.json(&format!("job show {}", answer["ids"][1])).await;
    assert_eq!(job["uses"], json!([{ "resource": "host", "key": "7", "cost": 1 }]));

    cli.run("job enqueue work {} --uses gpu").await.tells(2, "write JSON, such as");
    let line = r#"{"uses": [{"resource": "gpu", "cost": -1}]}"#;
    cli.feed("job enqueue work --file -", line).await.tells(2, "the cost of the resource \"gpu\" is -1");
}
