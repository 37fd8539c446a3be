-- A stored schedule and a declared one of the same name are two rows, so that workers never wait for a
-- caller's transaction. The stored one is in effect.
create table evenkeel._schedule (
    -- The job's group, which scopes the name.
    group_key text collate "C" not null,
    name text collate "C" not null,
    declared boolean not null,
    -- The workers that declare it, latest first. The row holds what the first of them declared.
    declared_by bigint[],

    cron text,
    time_zone text,
    every_ms bigint,
    missed_ticks text not null,
    overlap text not null,

    queue text collate "C" not null,
    kind text collate "C" not null,
    priority smallint not null,
    delay_seconds float8,
    options jsonb,
    -- JSON, as text, whose size is known without reading it.
    payload text not null,

    -- Every tick up to this time has had its job, or has been passed over.
    settled_until timestamptz not null,
    -- When a worker must look at the row, which is usually the next tick. It equals settled_until while that
    -- tick is not worked out. After an error it is the next try, and if nobody declares the row, its end.
    due_at timestamptz not null,
    last_tick timestamptz,
    last_job_id bigint,
    error text,
    primary key (group_key, name, declared)
) with (autovacuum_vacuum_scale_factor = 0.05, vacuum_index_cleanup = on);
create index _schedule_by_time on evenkeel._schedule (due_at);
create index _schedule_declared on evenkeel._schedule (declared) where declared;

-- A worker that declares schedules.
create table evenkeel._declarer (
    worker_id bigint primary key,
    -- When its process first declared them. A new lease does not make an old program the latest.
    since timestamptz not null,
    -- An array of rows of _schedule, without their state.
    schedules jsonb not null
);
