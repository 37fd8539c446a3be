//! The workloads, in the order in which they run.

mod breadth;
mod controls;
mod distance;
mod fairness;
mod footprint;
mod installations;
mod operate;
mod resources;
mod shared;
mod size;
mod steady;
mod upgrade;
mod wakeups;
mod workflows;

use crate::workload::{Run, Workload, own};

pub(crate) const ALL: &[Workload] = &[
    main("drain", "100,000 empty jobs, no groups, 256 slots", shared::drain),
    main("tenants", "100,000 empty jobs over 1,000 groups, limit 1, 256 slots", |turn| {
        shared::tenants(turn, 1, 256, 1)
    }),
    Workload {
        needs_limit_above_one: true,
        ..main("tenants4", "as tenants, limit 4", |turn| shared::tenants(turn, 1, 256, 4))
    },
    main("fleet", "as tenants, on 4 processes of 64 slots", |turn| shared::tenants(turn, 4, 64, 1)),
    main("small", "as tenants, on the default 16 slots", |turn| shared::tenants(turn, 1, 16, 1)).batch(16),
    main("paced", "as tenants, with jobs of 10 ms on 8 processes of 16 slots", |turn| shared::paced(turn, 0)).batch(16),
    main("uneven", "as paced, with jobs of 2 to 18 ms", |turn| shared::paced(turn, 8)).batch(16),
    main("singles", "100,000 empty jobs, each in a group of its own, limit 1", shared::singles),
    main("pinned", "as tenants, while a transaction holds an old snapshot", shared::pinned),
    main("unanalyzed", "as tenants, with no statistics gathered after the load", shared::unanalyzed).against("tenants"),
    main("hot", "5,000 empty jobs in one group, limit 1", shared::hot).batch(32),
    main("crowd", "as hot, beside 2,000 full groups with more waiting", shared::crowd).batch(32).against("hot"),
    main("nowhale", "20,000 empty jobs of 100 groups, behind one long job", |turn| shared::behind(turn, 1)).batch(32),
    main("whale", "as nowhale, behind 500,000 jobs of a full group", |turn| shared::behind(turn, turn.count(500_000)))
        .batch(32)
        .against("nowhale"),
    main("bulk", "enqueueing 300,000 jobs in calls of 10,000, process start included", shared::bulk),
    main("latency", "enqueue call to handler, median of 200 jobs on an idle worker", shared::latency).batch(16),
    size("size-waiting", "10 million jobs waiting in a million groups", size::waiting),
    size("size-scheduled", "as tenants, with a million jobs scheduled", size::scheduled),
    size("size-history", "as tenants, with 10 million jobs in the history", size::history),
    size("size-unserved", "as tenants, behind a million jobs of a kind that nobody serves", size::unserved),
    controls("controls-all", "as tenants, with a tier, a rate and a weight on every group", controls::on_every_group),
    controls("controls-paused", "as tenants, beside 10,000 paused groups with backlogs", controls::paused),
    controls("controls-throttled", "as tenants, beside 10,000 throttled groups with backlogs", controls::throttled),
    own("fair", "fair-shares", "six groups whose jobs take from 10 ms to 0.7 s, on two processes", fairness::shares),
    own("fair", "fair-due", "a group's due jobs, behind 300,000 of another that fall due at once", |turn| {
        fairness::behind_due_jobs(turn, 1)
    }),
    own("fair", "fair-due-many", "as fair-due, with the flood in 300 groups", |turn| {
        fairness::behind_due_jobs(turn, 300)
    }),
    own("resources", "resources-keys", "as tenants, with every job using one of 50 keys that have room", |turn| {
        resources::on_every_job(turn, 64)
    })
    .against("tenants"),
    own("resources", "resources-full", "as resources-keys, with a limit of 4 that fills each key", |turn| {
        resources::on_every_job(turn, 4)
    })
    .against("tenants"),
    own("resources", "resources-costly", "jobs of cost 8 under a limit of 10, amid jobs of cost 1", resources::costly),
    own("spread", "spread-none", "60,000 empty jobs of one kind over 1,000 groups, limit 1, 64 slots", |turn| {
        breadth::spread(turn, 1, 1)
    }),
    own("spread", "spread-kinds", "as spread-none, over 50 kinds of one queue", |turn| breadth::spread(turn, 50, 1))
        .against("spread-none"),
    own("spread", "spread-queues", "as spread-none, over 20 queues", |turn| breadth::spread(turn, 20, 20))
        .against("spread-none"),
    own("wide", "wide-kinds", "10,000 kinds in one queue, with one job each", |turn| {
        breadth::one_job_each(turn, turn.count(10_000), 1)
    }),
    own("wide", "wide-queues", "1,000 queues, with one job each", |turn| {
        breadth::one_job_each(turn, turn.count(1000), turn.count(1000))
    }),
    own("wide", "wide-idle", "an idle worker with 1,000 queues, for 30 s", breadth::idle).once(),
    own("workflow", "workflow-suspended", "as tenants, beside a million suspended jobs", workflows::beside_suspended)
        .against("tenants")
        .counting()
        .once(),
    own("workflow", "workflow-children", "one parent with 100,000 children", |turn| {
        workflows::large(turn, "children", 100_000)
    }),
    own("workflow", "workflow-steps", "one job with 10,000 steps", |turn| workflows::large(turn, "steps", 10_000)),
    own("workflow", "workflow-waking", "from the end of a wait to the handler, on an idle worker", workflows::waking),
    own("upgrade", "upgrade", "the migration from 0.1.0, with a million waiting jobs", upgrade::run),
    own("many-workers", "many-workers-64", "as tenants, on 32 processes of 64 slots", |turn| {
        shared::tenants(turn, 32, 64, 1)
    })
    .against("fleet"),
    own("many-workers", "many-workers-8", "as tenants, on 32 processes of 8 slots", |turn| {
        shared::tenants(turn, 32, 8, 1)
    })
    .against("fleet"),
    own("many-workers", "many-workers-wakeups", "single jobs for 32 idle workers", wakeups::run).counting(),
    installations("installations-one", "as small, after the worker has been idle", |turn| {
        installations::schemas(turn, 1)
    }),
    installations("installations-schemas", "the same, beside 99 idle schemas", |turn| {
        installations::schemas(turn, 100)
    })
    .against("installations-one"),
    installations("installations-databases", "the same, beside 19 idle databases", |turn| {
        installations::databases(turn, 20)
    })
    .against("installations-one"),
    installations("installations-busy", "as small, spread over 20 databases", |turn| installations::all_busy(turn, 20))
        .against("installations-one"),
    installations("installations-silent", "three busy databases, of which one falls silent", installations::silent),
    own("distance", "distance", "the queue's lock, with and without 2 ms on each round trip", distance::run),
    own("footprint", "footprint-backlog", "a worker with 256 slots on a million jobs", footprint::backlog),
    own("footprint", "footprint-sleepers", "a worker with 10,000 slots and sleeping jobs", footprint::sleepers),
    own("footprint", "footprint-idle", "an idle worker with 20 queues, for 30 s", footprint::idle).counting(),
    own("footprint", "footprint-enqueue", "enqueue_many of a million jobs from an iterator", footprint::enqueue),
    own("footprint", "footprint-log", "the log written from claim to history, with payloads of 32 kB", footprint::log),
    own("operate", "operate", "the command and the dashboard, with 5 million jobs in 100,000 groups", operate::run)
        .once(),
    own("steady", "steady", "half of the highest rate, then a held snapshot, then recovery", steady::run).once(),
];

const fn main(name: &'static str, about: &'static str, run: Run) -> Workload {
    own("main", name, about, run)
}

const fn size(name: &'static str, about: &'static str, run: Run) -> Workload {
    own("size", name, about, run).against("tenants").once()
}

const fn controls(name: &'static str, about: &'static str, run: Run) -> Workload {
    own("controls", name, about, run).against("tenants")
}

const fn installations(name: &'static str, about: &'static str, run: Run) -> Workload {
    own("installations", name, about, run).counting()
}
