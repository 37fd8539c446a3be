//! Which jobs a filter matches, and which filters are refused.

use std::time::{Duration, SystemTime};

use evenkeel::{ErrorKind, JobId, JobState, NewJob, Outcome, observe::JobInfo};
use evenkeel_tests::{Act, Elsewhere, Fixture, Other, Work};
use serde_json::json;

use crate::manage::common::*;

const GROUPS: [Option<&str>; 4] = [None, Some("acme"), Some("Acme"), Some("o'neil \"🦀\" %")];

/// Jobs of several queues, kinds and groups, in every state.
async fn add_mixture(fixture: &Fixture, random: &mut fastrand::Rng) -> Vec<JobInfo> {
    let jobs = (0..120).map(|_| {
        let group = random.choice(GROUPS).unwrap().map(str::to_owned);
        let job = match random.u8(..3) {
            0 => NewJob::new(&Work(group, Act::Nothing)),
            1 => NewJob::new(&Other(group, Act::Nothing)),
            _ => NewJob::new(&Elsewhere(group, Act::Nothing)),
        };
        if random.u8(..5) == 0 { job.delay(HOUR) } else { job }
    });
    let mut ids = fixture.client.enqueue_many(jobs.collect::<Vec<_>>()).await.unwrap();
    let awaited = fixture.client.enqueue(&Work(None, Act::Nothing)).delay(HOUR).await.unwrap();
    let suspended =
        GROUPS.map(|group| NewJob::new(&Work(group.map(str::to_owned), Act::Nothing)).after_finished([awaited]));
    ids.push(awaited);
    ids.extend(fixture.client.enqueue_many(suspended).await.unwrap());
    for job in take(fixture, 45).await {
        match random.u8(..3) {
            0 => job.complete().await.unwrap(),
            1 => job.finish(Outcome::give_up("no")).await.unwrap(),
            _ => {}
        }
    }
    fixture.client.jobs().ids(ids.iter().copied().step_by(7)).cancel().await.unwrap();
    futures::future::join_all(ids.into_iter().map(|id| fixture.job(id))).await
}

#[tokio::test]
async fn lists_and_counts_agree_with_a_model_for_random_filters() {
    let fixture = Fixture::new().await;
    let mut random = fastrand::Rng::with_seed(6);
    let jobs = add_mixture(&fixture, &mut random).await;
    assert!(JobState::ALL.iter().all(|&state| jobs.iter().any(|job| job.state() == state)));
    let finish_times: Vec<_> = jobs.iter().filter_map(JobInfo::finished_at).collect();

    for _ in 0..30 {
        let (mut filter, mut expected) = (fixture.client.jobs(), jobs.iter().collect::<Vec<_>>());
        if random.bool() {
            let queue = random.choice(["main", "elsewhere"]).unwrap();
            filter = filter.queue(queue).queue("unused");
            expected.retain(|job| job.queue() == queue);
        }
        if random.u8(..3) == 0 {
            filter = filter.kind("work").kind("elsewhere");
            expected.retain(|job| job.kind() != "other");
        }
        if random.bool() {
            let groups = [random.choice(GROUPS).unwrap(), random.choice(GROUPS).unwrap()];
            for group in groups {
                filter = if let Some(key) = group { filter.group(key) } else { filter.ungrouped() };
            }
            expected.retain(|job| groups.contains(&job.group()));
        }
        if random.bool() {
            let states: Vec<_> = JobState::ALL.iter().copied().filter(|_| random.bool()).collect();
            expected.retain(|job| states.contains(&job.state()));
            filter = filter.states(states);
        } else if random.bool() {
            let time = *random.choice(&finish_times).unwrap();
            let is_since = random.bool();
            filter = if is_since { filter.finished_since(time) } else { filter.finished_before(time) };
            expected.retain(|job| job.finished_at().is_some_and(|at| (at >= time) == is_since));
        }

        let expected: Vec<_> = expected.into_iter().map(JobInfo::id).collect();
        assert_eq!(listed(&filter).await, expected, "{filter:?}");
        assert_eq!(filter.count().exact().await.unwrap().get(), expected.len() as u64, "{filter:?}");
    }
}

#[tokio::test]
async fn jobs_are_found_by_id_time_payload_error_and_sequence() {
    let fixture = Fixture::new().await;
    let dead = add_dead(&fixture, "acme").await;
    let enqueue = r#"select evenkeel.enqueue('export', '{"report": 7, "tags": ["a", "b"]}', 'exports', null)"#;
    let export = JobId::from(fixture.value::<i64>(enqueue).await);
    fixture.execute(r#"update evenkeel._finished set options = '{"sequence_key": "17"}'"#).await;
    let enqueued_at = fixture.job(export).await.created_at();
    let (long_ago, far_ahead) = (SystemTime::UNIX_EPOCH - HOUR, SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 40));

    let jobs = || fixture.client.jobs();
    for (filter, expected) in [
        (jobs().ids([export, export, JobId::from(-1)]), vec![export]),
        (jobs().ids(Vec::<JobId>::new()), vec![]),
        (jobs().created_since(enqueued_at), vec![export]),
        (jobs().created_before(enqueued_at), vec![dead]),
        (jobs().created_since(long_ago).created_before(far_ahead), vec![dead, export]),
        (jobs().created_since(enqueued_at).created_since(long_ago), vec![export]),
        (jobs().created_before(enqueued_at).created_before(far_ahead), vec![dead]),
        (jobs().finished_since(far_ahead).finished_since(long_ago), vec![]),
        (jobs().finished_before(long_ago).finished_before(far_ahead), vec![]),
        (jobs().payload_contains(&json!({ "tags": ["b"] })), vec![export]),
        (jobs().payload_contains(&json!({ "report": 8 })), vec![]),
        (jobs().error_contains("OF PAPER"), vec![dead]),
        (jobs().error_contains("out%paper"), vec![]),
        (jobs().sequence(17), vec![dead]),
    ] {
        assert_eq!(listed(&filter).await, expected, "{filter:?}");
    }
    assert_eq!(fixture.job(dead).await.sequence(), Some("17"));
}

#[tokio::test]
async fn a_bad_filter_is_refused_with_its_cause_and_changes_nothing() {
    let fixture = Fixture::new().await;
    let ids = add(&fixture, "acme", 1).await;
    let (jobs, now) = (|| fixture.client.jobs(), SystemTime::now());
    for (filter, cause) in [
        (jobs().queue(""), "queue name is empty"),
        (jobs().kind(" work"), "space at one end"),
        (jobs().group(None::<String>), "ungrouped"),
        (jobs().group("a\0").group("acme"), "NUL"),
        (jobs().group("x".repeat(513)), "512"),
        (jobs().sequence(""), "sequence key is empty"),
        (jobs().ids(0_i64..), "10000"),
        ((0..=1000).fold(jobs(), |jobs, key| jobs.group(key)), "1000"),
        (jobs().created_since(now).created_before(now - HOUR), "later than"),
        (jobs().state(JobState::Ready).finished_since(now), "no finished state"),
        (jobs().payload_contains(&json!({})), "narrows nothing"),
        (jobs().payload_contains(&None::<u8>), "narrows nothing"),
        (jobs().payload_contains("\0"), "NUL"),
        (jobs().error_contains(""), "1 to 16384 bytes"),
    ] {
        let errors = [filter.list().await.err(), filter.count().await.err(), filter.delete().await.err()];
        for error in errors.map(Option::unwrap) {
            assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{cause}: {error}");
        }
    }
    assert_eq!(listed(&jobs()).await, ids);
}

#[test]
fn a_state_is_read_as_people_type_it() {
    assert!(JobState::ALL.iter().all(|state| state.to_string().parse::<JobState>().unwrap() == *state));
    assert_eq!(" Canceled ".parse::<JobState>().unwrap(), JobState::Cancelled);
    let error = "failed".parse::<JobState>().unwrap_err().to_string();
    assert!(error.contains("\"failed\"") && error.contains("dead"), "{error}");
}
