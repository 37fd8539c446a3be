-- Version 1: every table, index and type. This text is released and never changes; a change is a further migration.
-- Names that begin with an underscore are private. Functions and views are defined in the other directories.


-- Jobs ================================================================================================================
-- A job is one row, in exactly one of _scheduled, _ready, _running and _finished, and moves between them.
-- Jobs without a group have the key ''.

create sequence evenkeel._job_id;
-- Each claim takes the next number, which so orders the attempts of a job.
create sequence evenkeel._claim_token;

-- The other three tables repeat these columns.
create table evenkeel._scheduled (
    id bigint primary key,
    created_at timestamptz not null,
    run_at timestamptz not null,
    -- Attempts used. In _running, that includes the current one.
    attempt int not null default 0,
    rescues int not null default 0,
    priority smallint not null,
    queue text collate "C" not null,
    kind text collate "C" not null,
    group_key text collate "C" not null,
    -- What only some jobs have, such as overrides of their kind's declaration. Null for most. See options.rs.
    options jsonb,
    -- Not jsonb, which would respell numbers.
    payload json not null
);
create index _scheduled_by_time on evenkeel._scheduled (queue, run_at);
create index _scheduled_by_group on evenkeel._scheduled (queue, group_key) where group_key <> '';

create table evenkeel._ready (
    -- The stream of the queue and kind, or a variant of it that sweeps do not read, and then the group's key.
    lane bytea not null,
    like evenkeel._scheduled including defaults,
    primary key (id)
);
create index _ready_in_turn on evenkeel._ready (lane, priority desc, id);

create table evenkeel._running (
    claim bigint not null,
    started_at timestamptz not null,
    -- A worker's job lives by the worker's lease, and a fetched job by its own.
    worker_id bigint,
    call_number bigint,
    expires_at timestamptz,
    queue_id int not null,
    attempts_allowed int not null,
    like evenkeel._scheduled,
    cancelling boolean not null default false,
    -- It was claimed while its queue had a cap.
    capped boolean not null default false,
    -- The handler has stopped without a completion, and none may follow.
    completion_barred boolean,
    primary key (id)
);
-- The key leads, because before PostgreSQL 17 a plan may apply `= any(..)` on a later column as a filter.
create index _running_by_group on evenkeel._running (group_key, queue_id);
-- For the leases of fetches, and for the count of a queue that has a cap. Other jobs need no entry.
create index _running_by_queue on evenkeel._running (queue_id, expires_at) where expires_at is not null or capped;
create index _running_cancelling on evenkeel._running (worker_id) where cancelling;

create type evenkeel._final_state as enum ('succeeded', 'dead', 'cancelled');

create table evenkeel._finished (
    started_at timestamptz,
    finished_at timestamptz not null,
    like evenkeel._scheduled,
    state evenkeel._final_state not null,
    output json,
    primary key (id)
) with (autovacuum_vacuum_scale_factor = 0.05);
create index _finished_by_age on evenkeel._finished (queue, state, finished_at);
create index _finished_unsuccessful on evenkeel._finished (id) where state <> 'succeeded';


-- What some jobs have besides =========================================================================================

-- The error of each failed attempt, for as long as its job is kept.
create table evenkeel._failure (
    job_id bigint not null,
    claim bigint not null,
    failed_at timestamptz not null,
    attempt int not null,
    error text not null,
    primary key (job_id, claim)
);

-- The latest progress of each job that has reported any. It is not in _running, whose row the handler's own
-- transaction may hold.
create table evenkeel._progress (
    job_id bigint primary key,
    claim bigint not null,
    progress json not null
) with (fillfactor = 70);

-- A handler's own transaction has completed this running job, which ends as succeeded however its attempt does.
-- It is not a column of _running, because an update there would hold up a cancel, and fail at REPEATABLE READ
-- after one. The row is deleted with the running row.
create table evenkeel._completion (
    job_id bigint not null,
    claim bigint not null,
    output json,
    primary key (job_id, claim)
);

-- The job that last took each unique key. Whether it still holds the key is judged by the next enqueue, so claims,
-- retries and rescues never touch this table, and never wait for a producer.
create table evenkeel._unique (
    -- _scoped_key(kind, group_key, unique_key)
    key bytea primary key,
    job_id bigint not null,
    -- 'started', 'finished', or 'time' for a key that is held until check_at whatever becomes of its job.
    held_until text not null,
    -- When the purge next asks whether the row is still needed.
    check_at timestamptz not null
);
create index _unique_by_time on evenkeel._unique (check_at);

-- The unfinished jobs that have a deadline. It spares every other job an index on _ready.
create table evenkeel._deadline (
    job_id bigint primary key,
    -- The deadline, or a later time if the job was running or locked then.
    check_at timestamptz not null
);
create index _deadline_by_time on evenkeel._deadline (check_at);

-- The unfinished jobs of each sequence. The first in the order of the key is the only one that may start.
create table evenkeel._sequence (
    sequence bytea not null,
    -- False from the job's first start.
    waiting boolean not null,
    job_id bigint not null,
    primary key (sequence, waiting, job_id)
);


-- Queues and their limits =============================================================================================

-- So many claims in so many seconds, of which `burst` may come at once. Public views show it as JSON, with these names.
create type evenkeel._rate as (claims int, period_seconds float8, burst float8);

-- Producers never write here, so a queue can hold jobs before it has a row.
create table evenkeel._queue (
    id int generated always as identity primary key,
    name text collate "C" not null unique,
    keep_succeeded interval,
    keep_dead interval,
    keep_cancelled interval,

    -- The rest is what _summarize has made of _limit, so that a claim reads one row.
    paused boolean not null default false,
    concurrency int,
    rate evenkeel._rate,
    -- What a group of each tier gets. The first entry is for all other groups.
    tiers text[] not null default '{""}',
    tier_concurrencies int[] not null default '{2147483647}',
    tier_rates evenkeel._rate[] not null default '{null}',
    tier_weights int[] not null default '{1}',
    -- Whether any group has settings of its own.
    has_groups boolean not null default false,
    -- Whether any group can have a tier, a rate, a weight or a pause.
    has_controls boolean not null default false,
    -- Whether every running job is marked as capped. Those that began before the cap are not.
    all_capped boolean not null default false
);

-- A limit is for a whole queue, for each of its groups, for each group of one tier, or for one group.
create type evenkeel._scope as enum ('queue', 'groups', 'tier', 'group');

-- What code has declared and operators have set. Null means "not set", and 2147483647 handlers or claims "unlimited".
-- A row in which nothing is set is deleted.
create table evenkeel._limit (
    queue_id int not null,
    scope evenkeel._scope not null,
    -- The tier's name or the group's key, and otherwise ''.
    name text collate "C" not null,
    declared boolean not null,
    concurrency int,
    rate evenkeel._rate,
    weight int,
    paused boolean,
    primary key (queue_id, scope, name, declared)
);
create index _limit_controls on evenkeel._limit (queue_id, paused)
    where scope <> 'queue' and (scope = 'tier' or rate is not null or weight is not null or paused);

-- A group has one tier, for all queues.
create table evenkeel._tier_member (
    group_key text collate "C" primary key,
    tier text collate "C" not null
);
create index _tier_member_by_tier on evenkeel._tier_member (tier);


-- Turns: what one claim leaves for the next ===========================================================================

-- The starts that a group's weight gave it and that it could not take at once, with the limit that it then had.
create type evenkeel._debt as (group_key text collate "C", starts int, concurrency int);

-- Where the round stands, for the claimers of a queue that serve one set of kinds.
create table evenkeel._round (
    queue_id int not null,
    kinds_hash bigint not null,
    -- The lowest key that has not had its turn.
    next_key text collate "C" not null,
    -- The last job id when the round began. Groups with only later jobs wait for the next round.
    horizon bigint not null,
    debts evenkeel._debt[],
    -- Set where the round is one worker's own.
    worker_id bigint,
    primary key (queue_id, kinds_hash)
);
-- Debts are rewritten too often to be worth compressing.
alter table evenkeel._round alter debts set storage external;

-- How much of its burst a group has spent, or under the key '' the whole queue. No row means none.
create table evenkeel._bucket (
    queue_id int not null,
    group_key text collate "C" not null,
    spent float8 not null,
    spent_at timestamptz not null,
    refilled_at timestamptz not null,
    -- When to see whether the row can go. Claims seldom change it, and so write no index entry.
    check_at timestamptz not null,
    primary key (group_key, queue_id)
) with (fillfactor = 50);
create index _bucket_by_time on evenkeel._bucket (check_at);

-- A group starts nothing until the latest of its rows. They are only inserted, so that nobody waits for a claim.
create table evenkeel._snooze (
    queue_id int not null,
    group_key text collate "C" not null,
    until timestamptz not null
);
create index _snooze_by_group on evenkeel._snooze (queue_id, group_key);
create index _snooze_by_time on evenkeel._snooze (until);

-- A lane whose group was found paused, snoozed or throttled. Any of its jobs may have been moved to the parked
-- variant of the lane, which claims reach only through this row. It changes only under the queue's lock.
create table evenkeel._parked (
    lane bytea primary key,
    queue_id int not null,
    stream bytea not null,
    -- '-infinity' once it is awake, and takes its turns again.
    wake_at timestamptz not null,
    group_key text collate "C" not null
);
create index _parked_by_time on evenkeel._parked (queue_id, stream, wake_at, group_key);

create type evenkeel._news as enum ('left_sequence', 'changed_tier', 'joined_sequence');

-- What the next claim of a queue must act on, from those who may not wait for its lock. The most urgent sorts first.
create table evenkeel._note (
    -- '' stands for every queue that has tiers and is not among those `told`.
    queue text collate "C" not null,
    news evenkeel._news not null,
    sequence bytea,
    group_keys text[],
    told text[]
);
create index _note_by_queue on evenkeel._note (queue, news);


-- Workers, and what they declare ======================================================================================

-- One row is one lease, which covers all of a worker's running jobs.
create table evenkeel._worker (
    -- Random, so that a failover which rewinds sequences cannot give two workers one identity.
    id bigint primary key default (random() * 2 ^ 52)::bigint,
    name text not null,
    slots int not null,
    queue_ids int[] not null,
    -- The kinds that it serves, and the queue of each.
    kinds text[] not null,
    streams bytea[] not null,
    stream_queue_ids int[] not null,
    -- The worker's own rule, which a later declaration in _kind does not change.
    at_most_once_kinds text[] not null default '{}',
    lease interval not null,
    started_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null,
    dead boolean not null default false,
    -- Calls up to this number may no longer claim.
    abandoned_call bigint not null default 0
);

-- What the last worker to start declared of each kind that it serves, for whoever ends a job of that kind.
create table evenkeel._kind (
    queue text collate "C" not null,
    kind text collate "C" not null,
    max_attempts int not null,
    hold_sequence boolean not null,
    at_most_once boolean not null,
    on_dead_queue text,
    on_dead_kind text,
    on_dead_priority smallint,
    primary key (queue, kind)
);


-- Schedules and topics ================================================================================================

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

-- Each message of a topic becomes one job for each of its rows. No two rows of a topic share a name, be it kind or alias.
create table evenkeel._subscription (
    topic text collate "C" not null,
    kind text collate "C" not null,
    aliases text[] collate "C" not null,
    queue text collate "C" not null,
    priority smallint not null,
    primary key (topic, kind)
);


-- Figures =============================================================================================================

-- What workers counted in each minute, for charts. A minute in which nothing happened has no row.
create table evenkeel._rollup (
    queue text collate "C" not null,
    minute timestamptz not null,
    started bigint not null,
    succeeded bigint not null,
    failed bigint not null,
    waited_seconds float8 not null,
    longest_wait_seconds float8 not null,
    primary key (queue, minute)
);
create index _rollup_by_age on evenkeel._rollup (minute);

-- A queue's figures as a worker last counted them, for the gauges of all its workers.
create table evenkeel._census (
    queue text collate "C" primary key,
    taken_at timestamptz not null,
    figures json not null
);


-- Arguments and results of functions ==================================================================================

-- What stays the same throughout one claim. The claimer is a worker with a numbered call, or a fetch with a lease.
create type evenkeel._claimer as (
    claim bigint, queue_id int, kinds text[], attempts_allowed int[], worker_id bigint, call_number bigint, lease interval,
    capped boolean, group_slots int
);

-- Which jobs to list or change. A null field lets every job through. See manage/filter.rs.
create type evenkeel._filter as (
    ids bigint[],
    queues text[],
    kinds text[],
    group_keys text[],
    sequence_keys text[],
    states text[],
    created_since timestamptz,
    created_before timestamptz,
    finished_since timestamptz,
    finished_before timestamptz,
    payload_contains jsonb,
    error_contains text
);

-- A row of `groups`.
create type evenkeel._group_info as (
    group_key text, tier text, scheduled bigint, ready bigint, running bigint, oldest_wait_seconds float8, demand bigint,
    lower_bounds text[], is_paused boolean, snoozed_until timestamptz, throttled_until timestamptz,
    concurrency int, concurrency_source text, declared_concurrency int,
    rate jsonb, rate_source text, declared_rate jsonb,
    weight int, weight_source text, declared_weight int
);


-- Vacuum and replication ==============================================================================================

-- Every row of these tables dies soon, so vacuum must follow the rate of jobs, not the size of the
-- backlog, and must not be throttled. Truncating would lock out the claim.
do $$
declare
    churned regclass;
begin
    foreach churned in array array[
        'evenkeel._ready', 'evenkeel._running', 'evenkeel._scheduled', 'evenkeel._round', 'evenkeel._worker',
        'evenkeel._bucket', 'evenkeel._snooze', 'evenkeel._parked', 'evenkeel._sequence', 'evenkeel._note',
        'evenkeel._unique', 'evenkeel._deadline', 'evenkeel._completion'
    ]::regclass[] loop
        execute format(
            'alter table %s set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off)',
            churned);
    end loop;
end $$;

-- These have no key. Without an identity, a publication for all tables would make every delete from them fail.
alter table evenkeel._snooze replica identity full;
alter table evenkeel._note replica identity full;


-- The version =========================================================================================================

create table evenkeel._migration (
    version int primary key,
    -- The oldest schema version whose programs still work on this one.
    compatible_from int not null,
    applied_at timestamptz not null default now()
);
-- Every client reads the version, whatever else its role may do.
grant select on evenkeel._migration to public;

insert into evenkeel._migration (version, compatible_from) values (1, 1);
