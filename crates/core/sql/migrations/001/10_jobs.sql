-- Names that begin with an underscore are private. A job is one row, in exactly one of _scheduled,
-- _ready, _running and _finished, and moves between them. Jobs without a group have the key ''.

-- Producers never write here, so a queue can hold jobs before it has a row.
-- In every limit, null means "not set" and 2147483647 means "unlimited".
create table evenkeel._queue (
    id int generated always as identity primary key,
    name text collate "C" not null unique,
    declared_group_concurrency int,
    group_concurrency int,
    keep_succeeded interval,
    keep_dead interval,
    keep_cancelled interval
);

-- Only groups with a setting of their own have a row.
create table evenkeel._group (
    queue_id int not null,
    group_key text collate "C" not null,
    concurrency int,
    primary key (queue_id, group_key)
);

-- Where the round stands, for the claimers of a queue that serve one set of kinds.
create table evenkeel._round (
    queue_id int not null,
    kinds_hash bigint not null,
    -- The lowest key that has not had its turn.
    next_key text collate "C" not null,
    -- The last job id when the round began. Groups with only later jobs wait for the next round.
    horizon bigint not null,
    primary key (queue_id, kinds_hash)
);

-- One row is one lease, which covers all of a worker's running jobs.
create table evenkeel._worker (
    -- Random, so that a failover which rewinds sequences cannot give two workers one identity.
    id bigint primary key default (random() * 2 ^ 52)::bigint,
    name text not null,
    queue_ids int[] not null,
    -- The kinds that it serves, and the queue of each.
    streams bytea[] not null,
    stream_queue_ids int[] not null,
    lease interval not null,
    started_at timestamptz not null default clock_timestamp(),
    expires_at timestamptz not null,
    dead boolean not null default false,
    -- Calls up to this number may no longer claim.
    abandoned_call bigint not null default 0
);

create sequence evenkeel._job_id;
create sequence evenkeel._claim_token;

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

create table evenkeel._ready (
    -- _lane(_stream(queue, kind), group_key)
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
    primary key (id)
);
-- The key leads, because before PostgreSQL 17 a plan may apply `= any(..)` on a later column as a filter.
create index _running_by_group on evenkeel._running (group_key, queue_id);
create index _running_fetched on evenkeel._running (queue_id, expires_at) where expires_at is not null;
create index _running_cancelling on evenkeel._running (worker_id) where cancelling;

create type evenkeel._final_state as enum ('succeeded', 'dead', 'cancelled');

create table evenkeel._finished (
    started_at timestamptz,
    finished_at timestamptz not null,
    like evenkeel._scheduled,
    state evenkeel._final_state not null,
    output json,
    primary key (id)
);
create index _finished_by_age on evenkeel._finished (queue, state, finished_at);

create table evenkeel._failure (
    job_id bigint not null,
    claim bigint not null,
    failed_at timestamptz not null,
    attempt int not null,
    error text not null,
    primary key (job_id, claim)
);

-- Every row of these tables dies soon, so vacuum must follow the rate of jobs, not the size of the
-- backlog, and must not be throttled. Truncating would lock out the claim.
do $$
declare
    churned regclass;
begin
    foreach churned in array array[
        'evenkeel._ready', 'evenkeel._running', 'evenkeel._scheduled', 'evenkeel._round', 'evenkeel._worker'
    ]::regclass[] loop
        execute format(
            'alter table %s set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off)',
            churned);
    end loop;
end $$;
alter table evenkeel._finished set (autovacuum_vacuum_scale_factor = 0.05);
