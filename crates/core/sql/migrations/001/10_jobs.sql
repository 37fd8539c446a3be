-- Names that begin with an underscore are private. A job is one row, in exactly one of _scheduled,
-- _ready, _running and _finished, and moves between them. Jobs without a group have the key ''.

-- So many claims in so many seconds, of which `burst` may come at once.
create type evenkeel._rate as (claims int, seconds float8, burst float8);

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

-- What stays the same throughout one claim. The claimer is a worker with a numbered call, or a fetch with a lease.
create type evenkeel._claimer as (
    claim bigint, queue_id int, kinds text[], attempts_allowed int[], worker_id bigint, call_number bigint, lease interval,
    capped boolean, group_slots int
);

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
alter table evenkeel._finished set (autovacuum_vacuum_scale_factor = 0.05);
