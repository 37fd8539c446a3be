//! Pages, counts, and what they cost among many jobs.

use std::time::Duration;

use evenkeel::{
    ErrorKind, JobId, JobState,
    observe::{JobInfo, Page},
};
use evenkeel_tests::Fixture;

use crate::manage::common::*;

fn ids(page: &Page<JobInfo, JobId>) -> Vec<JobId> {
    page.items().iter().map(JobInfo::id).collect()
}

/// Finished jobs of the group `past`, a thousand ids apart, as purges leave them.
async fn add_history(fixture: &Fixture, state: JobState, jobs: usize) {
    let insert = format!(
        "alter sequence evenkeel._job_id increment 1000;
        insert into evenkeel._finished
            (id, finished_at, created_at, run_at, attempt, rescues, priority, queue, kind, group_key, payload, state)
        select nextval('evenkeel._job_id'), now(), now(), now(), 1, 0, 0, 'main', 'work', 'past', '0', '{state}'
        from generate_series(1, {jobs});
        alter sequence evenkeel._job_id increment 1"
    );
    fixture.execute(&insert).await;
}

#[tokio::test]
async fn pages_go_newest_first_and_only_the_last_has_no_cursor() {
    let fixture = Fixture::new().await;
    let mut added = add(&fixture, "acme", 300).await;
    added.reverse();
    let list = fixture.client.jobs().list().limit(150).time_limit(HOUR);

    let first = list.clone().await.unwrap();
    let second = list.after(first.cursor()).await.unwrap();
    assert_eq!([ids(&first), ids(&second)], [&added[..150], &added[150..]]);
    assert_eq!(second.cursor(), None);
}

#[tokio::test]
async fn jobs_that_move_or_arrive_between_pages_are_neither_skipped_nor_repeated() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 12).await;
    let (mut seen, mut cursor) = (Vec::new(), None);
    for _ in 0..4 {
        let page = fixture.client.jobs().list().limit(3).time_limit(HOUR).after(cursor).await.unwrap();
        seen.extend(ids(&page));
        cursor = page.cursor();
        add(&fixture, "acme", 1).await;
        let moved = take(&fixture, 3).await;
        moved[0].complete().await.unwrap();
        moved[1].finish(evenkeel::Outcome::snooze(HOUR)).await.unwrap();
    }
    seen.reverse();
    assert_eq!((seen, cursor), (added, None));
}

#[tokio::test]
async fn a_search_that_runs_out_of_time_hands_back_a_cursor_and_misses_nothing() {
    let fixture = Fixture::new().await;
    let mut rare = vec![add_dead(&fixture, "acme").await];
    // The second is the last row of a step from either end, or its neighbour.
    for _ in 0..2 {
        add_history(&fixture, JobState::Dead, 4999).await;
        rare.push(add_dead(&fixture, "acme").await);
    }

    let filter = fixture.client.jobs().group("acme");
    for list in [filter.list(), filter.list().oldest_first(), filter.clone().state(JobState::Dead).list()] {
        let mut pages = vec![list.clone().time_limit(Duration::ZERO).await.unwrap()];
        while let Some(cursor) = pages.last().unwrap().cursor() {
            pages.push(list.clone().time_limit(Duration::ZERO).after(cursor).await.unwrap());
        }
        let mut found: Vec<_> = pages.iter().flat_map(ids).collect();
        found.sort();
        assert_eq!((pages.len(), &found), (3, &rare));
    }
    assert_eq!(filter.count().time_limit(Duration::ZERO).await.unwrap().to_string(), "1+");
    assert_eq!(filter.count().exact().await.unwrap().to_string(), "3");
}

#[tokio::test]
async fn one_step_finds_a_small_group_or_a_state_behind_many_other_jobs() {
    let fixture = Fixture::new().await;
    add_history(&fixture, JobState::Dead, 5100).await;
    let [scheduled, ready, running, _, dead, cancelled] = add_one_of_each(&fixture, "acme").await;
    add_history(&fixture, JobState::Succeeded, 5100).await;
    fixture.execute("alter sequence evenkeel._job_id increment 1000").await;
    add(&fixture, "crowd", 5100).await;
    add_scheduled(&fixture, "crowd", 5100).await;

    let jobs = || fixture.client.jobs();
    let unfinished = [JobState::Scheduled, JobState::Ready, JobState::Running];
    for (filter, newest) in [
        (jobs().group("acme").states(unfinished), vec![scheduled, ready, running]),
        (jobs().state(JobState::Cancelled), vec![cancelled]),
        (jobs().state(JobState::Dead), vec![dead]),
    ] {
        let page = filter.list().limit(newest.len()).time_limit(Duration::ZERO).await.unwrap();
        assert_eq!(ids(&page), newest, "{filter:?}");
    }
    let unused = jobs().queue("unused").list().time_limit(Duration::ZERO).await.unwrap();
    assert_eq!((ids(&unused), unused.cursor()), (vec![], None));
}

#[tokio::test]
async fn a_count_says_whether_it_was_capped() {
    let fixture = Fixture::new().await;
    add(&fixture, "acme", 5).await;
    for (cap, shown) in [(0, "0+"), (4, "4+"), (5, "5"), (u64::MAX, "5")] {
        let counted = fixture.client.jobs().count().up_to(cap).time_limit(HOUR).await.unwrap();
        assert_eq!((counted.to_string().as_str(), counted.is_exact()), (shown, cap >= 5));
    }
}

#[tokio::test]
async fn any_cursor_is_safe_and_a_page_size_out_of_range_is_refused() {
    let fixture = Fixture::new().await;
    let added = add(&fixture, "acme", 1).await;
    let list = || fixture.client.jobs().list();
    let (lowest, highest) = (JobId::from(i64::MIN), JobId::from(i64::MAX));
    assert_eq!(ids(&list().after(highest).await.unwrap()), added);
    assert_eq!(ids(&list().oldest_first().after(lowest).await.unwrap()), added);
    assert!(list().after(lowest).await.unwrap().items().is_empty());
    assert!(list().oldest_first().after(highest).await.unwrap().items().is_empty());
    for limit in [0, 1001, usize::MAX] {
        assert_eq!(list().limit(limit).await.unwrap_err().kind(), ErrorKind::Invalid);
    }
}
