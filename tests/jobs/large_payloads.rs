//! A large payload is stored once and apart from its job. Every reader finds it, and it goes when its job does.

use std::time::Duration;

use evenkeel::{
    Job, JobId,
    JobState::{Ready, Succeeded},
    Message, NewJob, Outcome, Schedule, Timing, Unique,
};
use evenkeel_testing::Postgres;
use evenkeel_tests::{Fixture, HOUR, eventually, scene::worker};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::jobs::common::{Echo, echo, enqueue_from_sql, fetch, stored_jobs};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "doomed", max_attempts = 2, on_dead = Echo)]
struct Doomed(Value);

#[derive(Serialize, Deserialize, Message)]
#[message(topic = "news")]
struct News(Value);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "read_news", subscribe)]
struct ReadNews(News);

/// A payload of this many bytes, which does not compress.
fn noise(seed: u64, bytes: usize) -> Value {
    let mut dice = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(|| dice.alphanumeric()).take(bytes - 2).collect::<String>().into()
}

fn large(seed: u64) -> Value {
    noise(seed, 32_000)
}

async fn payload(fixture: &Fixture, id: JobId) -> Value {
    fixture.job(id).await.payload().unwrap()
}

/// Checks that so many payloads are stored apart, and that those are the ones which jobs' rows lack.
async fn assert_apart(fixture: &Fixture, payloads: i64) {
    let counts = "select array[count(p.job_id), count(j.id), count(*)] from evenkeel._payload p
        full join (select * from evenkeel._job where payload is null) j
            on (j.id, j.created_at, (j.options -> 'payload_bytes')::int) = (p.job_id, p.created_at, octet_length(p.payload::text))";
    assert_eq!(fixture.value::<Vec<i64>>(counts).await, [payloads; 3]);
}

/// As 0.1.0 stored it.
async fn add_in_row(fixture: &Fixture, job: NewJob) -> JobId {
    let id = fixture.client.enqueue_many([job]).await.unwrap()[0];
    let move_in = "with apart as (delete from evenkeel._payload returning *)
        update evenkeel._scheduled j set payload = p.payload, options = nullif(j.options - 'payload_bytes', '{}')
        from apart p where p.job_id = j.id";
    fixture.execute(move_in).await;
    id
}

#[tokio::test]
async fn a_job_goes_through_a_retry_to_history_without_writing_its_payload_to_the_log_again() {
    const JOBS: u32 = 20;
    let postgres = Postgres::builder().setting("autovacuum", "off").setting("full_page_writes", "off").start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    fixture.client.enqueue_many((0..JOBS).map(|seed| Echo(large(seed.into())))).await.unwrap();
    let logged = async || fixture.value::<i64>("select (pg_current_wal_insert_lsn() - '0/0')::bigint").await;

    let before = logged().await;
    for job in fetch(&fixture, JOBS).await {
        job.finish(Outcome::retry_after(HOUR, "later")).await.unwrap();
    }
    fixture
        .execute("update evenkeel._scheduled set run_at = now(); select evenkeel._promote_due_jobs('{default}')")
        .await;
    for job in fetch(&fixture, JOBS).await {
        job.complete().await.unwrap();
    }
    let for_each_byte = (logged().await - before) as f64 / f64::from(JOBS * 32_000);
    println!("{for_each_byte:.3} bytes of log for each byte of payload");
    assert_eq!(fixture.count(Succeeded).await, i64::from(JOBS));
    assert!(for_each_byte < 0.2, "{for_each_byte}");
}

#[tokio::test]
async fn payloads_of_any_size_in_one_call_reach_their_handlers_and_only_large_ones_are_apart() {
    let fixture = Fixture::new().await;
    let sent: Vec<_> = (0..).zip([2, 1801, 1800, 1 << 20, 10, 9000]).map(|(seed, bytes)| noise(seed, bytes)).collect();
    let jobs = (0..)
        .zip(&sent)
        .map(|(place, value)| NewJob::new(&Echo(value.clone())).delay(Duration::from_millis(place % 3)));
    let ids = fixture.client.enqueue_many(jobs).await.unwrap();
    assert_apart(&fixture, 3).await;
    assert_eq!(fixture.value::<i64>("select count(options) from evenkeel._job").await, 3);

    let _worker = worker(&fixture).handler(echo).start().await.unwrap();
    for (id, sent) in ids.into_iter().zip(sent) {
        let job = fixture.job_becomes(id, Succeeded).await;
        assert_eq!((job.payload::<Value>().unwrap(), job.output().unwrap()), (sent.clone(), Some(sent)));
    }
    assert_apart(&fixture, 3).await;
}

#[tokio::test]
async fn sql_filters_and_a_role_with_only_the_view_read_a_large_payload() {
    let postgres = Postgres::start();
    let fixture = Fixture::on(postgres.url(), "evenkeel").await;
    let sent = json!({ "n": 7, "text": large(1) });
    let id = enqueue_from_sql(&fixture, &format!("'echo', '{sent}', 'default', null")).await;
    fixture.client.enqueue(&Echo(json!({ "n": 8, "text": large(2) }))).await.unwrap();
    assert_apart(&fixture, 2).await;

    let found = fixture.client.jobs().payload_contains(&json!({ "n": 7 })).list().await.unwrap();
    assert_eq!(
        found.items().iter().map(|job| (job.id(), job.payload().unwrap())).collect::<Vec<_>>(),
        [(id, sent.clone())]
    );
    let fetched: String = fixture.value("select payload::text from evenkeel.fetch('default')").await;
    assert_eq!(serde_json::from_str::<Value>(&fetched).unwrap(), sent);

    let connection = fixture.connection().await;
    let analyst =
        "create role analyst; grant usage on schema evenkeel to analyst; grant select on evenkeel.jobs to analyst";
    connection.batch_execute(&format!("{analyst}; set role analyst")).await.unwrap();
    let sum = connection.query_one("select sum((payload ->> 'n')::int) from evenkeel.jobs", &[]).await.unwrap();
    assert_eq!(sum.get::<_, i64>(0), 15);
}

#[tokio::test]
async fn follow_ups_subscribers_and_ticks_get_the_payload_and_outlive_its_source() {
    let fixture = Fixture::new().await;
    let fail = async |job: Doomed| Outcome::retry_after(Duration::ZERO, job.0.to_string().len().to_string());
    let read = async |job: ReadNews| anyhow::Ok(job.0.0);
    let _worker = worker(&fixture).handler(fail).handler(echo).handler(read).start().await.unwrap();
    let doomed = fixture.client.enqueue(&Doomed(large(1))).await.unwrap();
    fixture.count_becomes(1, Succeeded).await;
    assert!(fixture.job(doomed).await.failures().iter().map(|failure| failure.error()).eq(["32000"; 2]));
    fixture.client.job(doomed).delete().await.unwrap();

    fixture.client.publish(&News(large(1))).await.unwrap();
    let often = Timing::every(Duration::from_secs(1)).unwrap();
    fixture.client.set_schedule(Schedule::new("often", often, Echo(large(1)))).await.unwrap();
    eventually("a message and a tick are done", async || fixture.count(Succeeded).await >= 3).await;
    let distinct = "select array(
        select distinct unnest(array[payload::text, output::text]) from evenkeel.jobs where state = 'succeeded')";
    assert_eq!(fixture.value::<Vec<String>>(distinct).await, [large(1).to_string()]);
}

#[tokio::test]
async fn a_debounce_replaces_a_payload_of_any_size_and_leaves_none_behind() {
    let fixture = Fixture::new().await;
    let edit = |value: &Value| NewJob::new(&Echo(value.clone())).unique_key("key").unique(Unique::debounce(HOUR, HOUR));
    let id = add_in_row(&fixture, edit(&large(0))).await;
    for (value, apart) in [(large(1), 1), (noise(2, 5000), 1), (json!(3), 0), (large(4), 1)] {
        assert_eq!(fixture.client.enqueue_many([edit(&large(9)), edit(&value)]).await.unwrap(), [id, id]);
        assert_eq!(payload(&fixture, id).await, value);
        assert_apart(&fixture, apart).await;
    }

    let ignored = NewJob::new(&Echo(large(5))).unique_key("key");
    let first = edit(&large(6)).unique_key("other");
    let ids = fixture.client.enqueue_many([ignored, first, edit(&large(7)).unique_key("other")]).await.unwrap();
    assert_eq!((payload(&fixture, ids[0]).await, payload(&fixture, ids[1]).await), (large(4), large(7)));
    assert_apart(&fixture, 2).await;
}

#[tokio::test]
async fn a_purge_a_deletion_and_an_erasure_take_their_jobs_payloads_and_no_others() {
    let fixture = Fixture::new().await;
    let client = &fixture.client;
    let add = async |seed, group| client.enqueue_many([NewJob::new(&Echo(large(seed))).group(group)]).await.unwrap()[0];
    let (purged, running) = (add(1, "purged").await, add(2, "running").await);
    let fetched = fetch(&fixture, 2).await;
    let (deleted, _, kept) = (add(3, "deleted").await, add(4, "erased").await, add(5, "kept").await);
    assert_apart(&fixture, 5).await;

    client.job(running).delete().await.unwrap();
    assert_eq!(payload(&fixture, running).await, large(2));
    for job in fetched {
        job.complete().await.unwrap();
    }
    assert_apart(&fixture, 4).await;
    fixture.execute(&format!("update evenkeel._finished set finished_at = '2020-01-01' where id = {purged}")).await;
    fixture.purge().await;
    assert_apart(&fixture, 3).await;
    client.job(deleted).delete().await.unwrap();
    assert!(client.erase_group("erased").await.unwrap().is_complete());

    client.job(kept).cancel().await.unwrap();
    client.job(kept).retry().await.unwrap();
    assert_eq!((stored_jobs(&fixture).await, payload(&fixture, kept).await), (1, large(5)));
    assert_apart(&fixture, 1).await;
}

#[tokio::test]
async fn jobs_that_share_an_id_after_replication_keep_their_own_payloads() {
    let fixture = Fixture::new().await;
    let add = async |seed| fixture.client.enqueue(&Echo(large(seed))).await.unwrap();
    let (first, second) = (add(1).await, add(2).await);
    for job in fetch(&fixture, 2).await {
        job.complete().await.unwrap();
    }
    fixture.execute("alter sequence evenkeel._job_id restart").await;
    assert_eq!(add(3).await, first);
    let running = fetch(&fixture, 1).await.remove(0);
    assert_eq!(running.payload::<Value>().unwrap(), large(3));
    assert_eq!(add(4).await, second);
    fixture.execute(&format!("select evenkeel._delete_finished_jobs('{{{first}}}')")).await;
    running.complete().await.unwrap();

    assert_eq!(fixture.value::<i32>("select evenkeel._repair_ids(true)").await, 1);
    let stored: Vec<String> = fixture.value("select array_agg(payload::text order by id) from evenkeel.jobs").await;
    assert!(stored.into_iter().eq([3, 2, 4].map(|seed| large(seed).to_string())));
    assert_apart(&fixture, 3).await;
}

#[tokio::test]
async fn a_large_payload_that_is_in_its_jobs_row_stays_there_and_works() {
    let fixture = Fixture::new().await;
    let id = add_in_row(&fixture, NewJob::new(&Echo(large(1))).delay(HOUR)).await;
    fixture
        .execute("update evenkeel._scheduled set run_at = now(); select evenkeel._promote_due_jobs('{default}')")
        .await;
    fixture.job_becomes(id, Ready).await;
    let job = fetch(&fixture, 1).await.remove(0);
    assert_eq!(job.payload::<Value>().unwrap(), large(1));
    job.complete().await.unwrap();
    assert_eq!(payload(&fixture, id).await, large(1));
    assert_apart(&fixture, 0).await;
}
