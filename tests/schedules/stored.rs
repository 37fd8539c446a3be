//! Setting, reading and removing schedules while workers run.

use std::time::SystemTime;

use evenkeel::{
    Context, ErrorKind, JobState, MissedTicks, NewJob, Overlap, Schedule, Timing, Worker,
    observe::{Page, ScheduleInfo},
};
use evenkeel_tests::{Act, Fixture, Work, eventually, within_patience};

use crate::schedules::kit::*;

fn names(page: &Page<ScheduleInfo, (Option<String>, String)>) -> Vec<String> {
    page.items().iter().map(|schedule| format!("{}/{}", schedule.group().unwrap_or(""), schedule.name())).collect()
}

#[tokio::test]
async fn setting_a_schedule_wakes_a_worker_whose_handler_learns_the_tick() {
    let fixture = Fixture::new().await;
    let (sender, mut seen) = tokio::sync::mpsc::unbounded_channel();
    let tell = move |_: Work, ctx: Context| {
        let _ = sender.send(ctx.tick());
        async { anyhow::Ok(()) }
    };
    let _worker = Worker::builder(fixture.client.clone()).handler(tell).poll_interval(HOUR).start().await.unwrap();
    // A delayed job has run only after the polls with which a worker starts.
    fixture.client.enqueue(&Work(None, Act::Nothing)).delay(SECOND / 2).await.unwrap();
    assert_eq!(within_patience("a plain job", seen.recv()).await, Some(None));

    set(&fixture, each_second()).await;
    let tick = within_patience("a tick's job", seen.recv()).await.flatten().unwrap();
    assert_eq!(tick, ticks(&fixture).await[0]);
    assert_eq!(tick.duration_since(SystemTime::UNIX_EPOCH).unwrap().subsec_nanos(), 0);
    assert!(tick <= now(&fixture).await);
}

#[tokio::test]
async fn a_schedule_carries_its_whole_job_and_shows_itself_in_rust_and_sql() {
    let fixture = Fixture::new().await;
    let group = "O'Neil \"🦀\"";
    let job = NewJob::new(&Work::of(group, Act::Sleep(u64::MAX))).priority(-7).max_attempts(3).delay(HOUR);
    let schedule = Schedule::new("digest", Timing::cron(" @Daily ", "asia/tokyo").unwrap(), job);
    set(&fixture, schedule.missed_ticks(MissedTicks::All).overlap(Overlap::Skip)).await;

    let digest = fixture.client.schedule("digest").group(group);
    let found = digest.get().await.unwrap().unwrap();
    assert_eq!((found.cron(), found.time_zone(), found.every()), (Some("@Daily"), Some("Asia/Tokyo"), None));
    assert_eq!((found.queue(), found.kind(), found.priority()), ("main", "work", -7));
    assert_eq!((found.missed_ticks(), found.overlap(), found.is_declared()), (MissedTicks::All, Overlap::Skip, false));
    assert!(matches!(found.payload(), Ok(Work(_, Act::Sleep(u64::MAX)))));
    assert_eq!(found.next_tick(), Some(fixture.value("select next_tick from evenkeel.schedules").await));
    let local = "select (next_tick at time zone time_zone)::time::text from evenkeel.schedules";
    assert_eq!(fixture.value::<String>(local).await, "00:00:00");

    time_passes(&fixture, "72 hours").await;
    fire_all(&fixture).await;
    let fired = digest.get().await.unwrap().unwrap();
    assert_eq!(ticks(&fixture).await, [found.next_tick().unwrap() - HOUR * 24]);
    assert_eq!((fired.last_tick(), fired.next_tick()), (ticks(&fixture).await.pop(), found.next_tick()));
    let job = fixture.job(fired.last_job_id().unwrap()).await;
    assert_eq!((job.group(), job.priority(), job.state()), (Some(group), -7, JobState::Scheduled));
    assert!(matches!(job.payload(), Ok(Work(_, Act::Sleep(u64::MAX)))));
    assert_eq!(fixture.value::<String>("select options ->> 'max_attempts' from evenkeel._scheduled").await, "3");
}

#[tokio::test]
async fn setting_again_keeps_the_next_tick_unless_the_timing_changes() {
    let fixture = Fixture::new().await;
    set(&fixture, hourly("sync")).await;
    time_passes(&fixture, "90 minutes").await;
    let overdue = info(&fixture, "sync").await.next_tick();
    set(&fixture, hourly("sync").overlap(Overlap::Skip)).await;
    let again = info(&fixture, "sync").await;
    assert_eq!((again.next_tick(), again.overlap()), (overdue, Overlap::Skip));

    let before = now(&fixture).await;
    set(&fixture, every(HOUR / 2, "sync", None)).await;
    fire_all(&fixture).await;
    assert!(info(&fixture, "sync").await.next_tick() >= Some(before + HOUR / 2));
    assert_eq!(ticks(&fixture).await.len(), 0);
}

#[tokio::test]
async fn changes_commit_and_roll_back_with_the_callers_transaction() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    set(&fixture, hourly("old")).await;
    let mut connection = fixture.connection().await;
    for commits in [false, true] {
        let transaction = connection.transaction().await.unwrap();
        client.set_schedule(hourly("new")).on(&transaction).await.unwrap();
        assert!(client.schedule("old").remove().on(&transaction).await.unwrap());
        assert_eq!(names(&client.schedules().on(&transaction).await.unwrap()), ["/new"]);
        assert_eq!(names(&client.schedules().await.unwrap()), ["/old"]);
        if commits { transaction.commit().await } else { transaction.rollback().await }.unwrap();
    }
    assert_eq!(names(&client.schedules().await.unwrap()), ["/new"]);
    assert!(!client.schedule("old").remove().await.unwrap());
}

#[tokio::test]
async fn a_schedule_that_a_transaction_holds_delays_no_other_and_ticks_after_the_rollback() {
    let fixture = Fixture::new().await;
    set(&fixture, every(HOUR, "held", Some("held"))).await;
    time_passes(&fixture, "1 hour").await;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    fixture.client.schedule("held").group("held").remove().on(&transaction).await.unwrap();

    let _worker = worker(&fixture).schedule(each_second()).start().await.unwrap();
    a_tick_passes(&fixture).await;
    assert!(!groups(&fixture).await.contains(&"held".to_owned()));
    transaction.rollback().await.unwrap();
    eventually("the held tick", async || groups(&fixture).await.contains(&"held".to_owned())).await;
}

#[tokio::test]
async fn groups_have_names_of_their_own_and_are_listed_in_pages() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    for group in [Some("b"), None, Some("a")] {
        set(&fixture, every(HOUR, "y", group)).await;
        set(&fixture, every(HOUR, "x", group)).await;
    }
    let first = client.schedules().limit(3).await.unwrap();
    assert_eq!(names(&first), ["/x", "/y", "a/x"]);
    assert!(client.schedule("x").group("a").remove().await.unwrap());
    let last = client.schedules().limit(3).after(first.cursor()).await.unwrap();
    assert_eq!(names(&last), ["a/y", "b/x", "b/y"]);
    assert_eq!(last.cursor(), None);
    assert_eq!(names(&client.schedules().group("b").after((Some("b".into()), "x".into())).await.unwrap()), ["b/y"]);
    assert_eq!(names(&client.schedules().group(None::<&str>).await.unwrap()), ["/x", "/y"]);
}

#[tokio::test]
async fn erasing_takes_a_groups_schedules_in_batches_and_leaves_the_others() {
    let fixture = Fixture::new().await;
    for (name, group) in [("x", Some("a")), ("y", Some("a")), ("x", Some("b")), ("x", None)] {
        set(&fixture, every(HOUR, name, group)).await;
    }
    let _declaring =
        worker(&fixture).schedule(every(HOUR, "z", Some("a"))).schedule(hourly("z")).start().await.unwrap();
    for erased in [2, 1, 0] {
        assert_eq!(fixture.value::<i32>("select evenkeel._erase_schedules('a', 2)").await, erased);
    }
    assert_eq!(fixture.value::<i32>("select evenkeel._erase_schedules('', 2)").await, 0);
    let _later = worker(&fixture).schedule(hourly("z")).start().await.unwrap();
    assert_eq!(names(&fixture.client.schedules().await.unwrap()), ["/x", "/z", "b/x"]);
}

#[tokio::test]
async fn bad_input_is_refused_with_its_cause_and_leaves_the_transaction_usable() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let mut connection = fixture.connection().await;
    let transaction = connection.transaction().await.unwrap();
    let of = |job: NewJob| Schedule::new("bad", Timing::every(HOUR).unwrap(), job);
    let set = async |schedule| client.set_schedule(schedule).on(&transaction).await;
    for (refused, cause) in [
        (set(hourly("")).await, "the schedule name is empty"),
        (set(hourly(&"n".repeat(129))).await, "the limit is 128"),
        (set(every(HOUR, "bad", Some(""))).await, "the group key is empty"),
        (set(of(Work(None, Act::Await("\0".into())).into())).await, "NUL"),
        (set(of(NewJob::new(&Work(None, Act::Nothing)).run_at(SystemTime::now()))).await, "run_at"),
        (set(of(NewJob::new(&Work(None, Act::Nothing)).deadline(SystemTime::now()))).await, "use `deadline_after`"),
        (client.schedule("a\0").remove().on(&transaction).await.map(drop), "control character"),
        (client.schedules().group("a\0").on(&transaction).await.map(drop), "NUL"),
        (client.schedules().limit(1001).on(&transaction).await.map(drop), "1 to 1000 schedules"),
    ] {
        let error = refused.expect_err(cause);
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}, not {cause}");
    }
    assert!(client.schedules().on(&transaction).await.unwrap().items().is_empty());
}

#[tokio::test]
async fn the_schedules_of_a_held_group_skip_their_ticks_and_make_none_up() {
    let fixture = Fixture::new().await;
    for group in ["acme", "birch"] {
        set(&fixture, every(HOUR, "report", Some(group)).missed_ticks(evenkeel::MissedTicks::All)).await;
    }
    fixture.client.group("acme").hold("unpaid").await.unwrap();
    time_passes(&fixture, "2 hours").await;
    fire_all(&fixture).await;
    fixture.client.group("acme").release("unpaid").await.unwrap();
    fire_all(&fixture).await;
    let of_acme = "select count(*) from evenkeel.jobs where group_key = 'acme'";
    assert_eq!((fixture.value::<i64>(of_acme).await, ticks(&fixture).await.len()), (0, 2));
    time_passes(&fixture, "1 hour").await;
    fire_all(&fixture).await;
    assert_eq!(fixture.value::<i64>(of_acme).await, 1);
}
