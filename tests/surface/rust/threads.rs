//! What may cross threads. No signature shows that, so the compiler checks it here.

use std::time::Duration;

use evenkeel::{call::*, observe::*, testing::*, *};
use evenkeel_tests::Work;

macro_rules! all_are {
    ($bound:path: $($type:ty),* $(,)?) => {
        const _: () = {
            const fn check<T: $bound + std::fmt::Debug>() {}
            $(check::<$type>();)*
        };
    };
}

trait SendAndSync: Send + Sync {}
impl<T: Send + Sync> SendAndSync for T {}

all_are!(SendAndSync:
    Cancellation, Changed, Client, ClientBuilder, Context, DeadJob, Deletion, Enqueued, Erased, Error, ErrorKind,
    Extended, Fetched, FetchedJob, GroupHandle, GroupMetrics, JobFilter, JobHandle, JobId, JobState, Kind, Limit,
    MissedTicks, NewJob, Next, Outcome, OutcomeKind, Overlap, Param<'static>, Queue, QueueHandle, Rate, Schedule,
    ScheduleHandle, Shared<u8>, StopReason, Tier, TierHandle, Timing, Unique, Waited<u8>, Worker, WorkerBuilder,
    KeyHandle, Resource, ResourceHandle,

    Explanation, Failure, Figure, Finding, GroupInfo, JobInfo, LimitSource, Page<JobInfo, JobId>, QueueInfo, Reason,
    Rollup, ScheduleInfo, Setting<Limit>, Severity, Subscription, TierInfo, TierLimits, WorkerInfo, KeyInfo, ResourceInfo,

    AssignTiers<'static>, Change<bool>, Complete<'static>, Count, Detailed<Enqueue<'static>>, Diagnose, Enqueue<'static>,
    Fetch, Finish<'static>, List<QueueInfo>, ListJobs, ListSchedules<'static>, Publish<'static>, RemoveSchedule,
    SetSchedule<'static>, ChangeLimits,

    Drain, Drained, TestContext, TestContextBuilder, TestSchema, evenkeel_dashboard::Dashboard,
);

// These hold the caller's iterator or closure.
all_are!(Send: ChangeMany<'static>, Detailed<EnqueueMany<'static>>, EnqueueMany<'static>, Erase<'static>);

macro_rules! all_are_send {
    ($($future:expr),* $(,)?) => {{
        fn check(_: impl Future + Send) {}
        $(check($future);)*
    }};
}

fn any<T>() -> T {
    unreachable!("these functions are only compiled")
}

/// Calls that are awaited as they are have a boxed future, which is recorded. These are the `async fn`s.
#[expect(dead_code)]
fn futures_of_a_client(client: Client, tx: &deadpool_postgres::Transaction<'_>) {
    let (queue, job, second) = (client.queue(""), client.job(1), Duration::from_secs(1));
    let (group, tier, schedule) = (queue.group(""), queue.tier(""), client.schedule(""));
    all_are_send! {
        Client::connect(""), Client::builder().connect(), client.migrate(), client.purge(), client.purge_lock_key(),
        client.subscribe::<Work>(), client.unsubscribe("", ""), client.subscriptions(), client.tier_of(""),
        queue.get(), queue.demand(), queue.tiers(), queue.longest_waiting_groups(1), queue.rollups(second, 1),
        queue.moved_kinds(),
        queue.set_concurrency(1), queue.pause(), tier.set_concurrency(1), group.set_concurrency(1), group.get(),
        group.snooze(second), job.get(), job.explain(), job.wait::<String>(second), schedule.get(),

        any::<AssignTiers>().on(tx), any::<Change<bool>>().on(tx), any::<Complete>().on(tx), any::<Enqueue>().on(tx),
        any::<EnqueueMany>().on(tx), any::<Detailed<Enqueue>>().on(tx), any::<Detailed<EnqueueMany>>().on(tx),
        any::<Fetch>().on(tx), any::<Finish>().on(tx), any::<ListSchedules>().on(tx), any::<Publish>().on(tx),
        any::<RemoveSchedule>().on(tx), any::<SetSchedule>().on(tx), any::<ChangeLimits>().on(tx),
    }
}

#[expect(dead_code)]
fn futures_of_a_job(fetched: FetchedJob, ctx: Context, worker: Worker, test: TestContext) {
    all_are_send! {
        fetched.extend(any()), fetched.set_progress(&1), ctx.set_progress(&1), ctx.cancelled(), ctx.spawn_blocking(|| 1),
        any::<Next>().run(), any::<WorkerBuilder>().start(), any::<WorkerBuilder>().run(), worker.stopped(),
        worker.shutdown(), worker.shutdown_now(),
        TestSchema::new(), test.run(|_: Work| async {}), enqueued::<Work>(ctx.client()),
    }
}
