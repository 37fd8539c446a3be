-- Version 2. Programs that were built for version 1 do not work on it.


-- Unique keys ==================================================================================================


-- The kind's name and its aliases, or null if it has none. A unique key is held under each.
alter table evenkeel._kind add column names text[] collate "C";

-- The job that holds a unique key. The other fields are set if it is waiting, and then its row is locked.
create type evenkeel._key_holder as (id bigint, state text, queue text, kind text);

drop function if exists evenkeel._take_key, evenkeel._debounce, evenkeel._with_deadline_of;


-- Due rows take turns =================================================================================================

-- The minute in which a row is due, and then a hash of its group. See common/due_in_turn.sql.
-- It is defined here because indexes depend on it, so that it must never change.
create function evenkeel._due_slot(due_at timestamptz, group_key text) returns bigint
language sql immutable parallel safe as $$
    select case when due_at between '1970-01-01 00:00+00' and '6000-01-01 00:00+00' then
        floor(date_part('epoch', due_at - '1970-01-01 00:00+00') / 60)::bigint << 32 | (hashtext(group_key) & 4294967295)
    end
$$;

alter table evenkeel._deadline add group_key text collate "C" not null default '';
update evenkeel._deadline d set group_key = j.group_key
from (
    select id, group_key from evenkeel._scheduled union all select id, group_key from evenkeel._ready
    union all select id, group_key from evenkeel._running
) j
where j.id = d.job_id and j.group_key <> '';

-- The conditions keep other queries from these indexes, which a plan that was made for an empty table might scan whole.
create index _scheduled_by_slot on evenkeel._scheduled (queue, evenkeel._due_slot(run_at, group_key), run_at)
    where evenkeel._due_slot(run_at, group_key) is not null;
create index _deadline_by_slot on evenkeel._deadline (evenkeel._due_slot(check_at, group_key), check_at)
    where evenkeel._due_slot(check_at, group_key) is not null;
create index _schedule_by_slot on evenkeel._schedule (evenkeel._due_slot(due_at, group_key), due_at)
    where evenkeel._due_slot(due_at, group_key) is not null;

-- Where a walk through more due slots than a batch holds goes on. It has no key, so that no caller waits for another.
create table evenkeel._due_cursor (walk bigint not null, below bigint not null);
create index _due_cursor_by_walk on evenkeel._due_cursor (walk);
alter table evenkeel._due_cursor replica identity full;

drop function if exists evenkeel._set_deadlines;


-- Large jobs ==========================================================================================================

-- The large payloads. See common/payloads.sql. The key has the job's time, since a sequence that was rewound gives out its id again.
create table evenkeel._payload (
    job_id bigint not null,
    created_at timestamptz not null,
    payload json not null,
    primary key (job_id, created_at)
) with (autovacuum_vacuum_scale_factor = 0.05);

-- The default method would take several times as long as all the rest of an enqueue.
do $$
begin
    if exists (select from pg_settings where name = 'default_toast_compression' and 'lz4' = any(enumvals)) then
        alter table evenkeel._payload alter payload set compression lz4;
    end if;
end $$;

alter table evenkeel._scheduled alter payload drop not null;
alter table evenkeel._ready alter payload drop not null;
alter table evenkeel._running alter payload drop not null;
alter table evenkeel._finished alter payload drop not null;

drop function if exists evenkeel._purge_jobs, evenkeel._hand_back;


-- Failures and results ================================================================================================

-- The long errors that failures name by their hash. There may be several copies of one. See finish/errors.sql.
create table evenkeel._error (
    hash bytea not null,
    -- When the purge next asks whether any failure names it.
    check_at timestamptz not null,
    error text not null
);
create index _error_by_hash on evenkeel._error (hash);
create index _error_by_time on evenkeel._error (check_at);
alter table evenkeel._error replica identity full;

-- A failure has one of the two.
alter table evenkeel._failure alter error drop not null, add error_hash bytea;
create index _failure_by_error on evenkeel._failure (error_hash) where error_hash is not null;

create index _running_suspects on evenkeel._running (worker_id) where rescues >= 2;

-- Version 1 stored a note in place of an output that it could not store. The size spares large outputs from being read.
update evenkeel._finished j
set output = null, options = coalesce(j.options, '{}') || jsonb_build_object('output_error', j.output ->> 'omitted')
where case
    when pg_column_size(j.output) >= 1000 then false
    when j.output::text ~ '^[{]"omitted": ?"the output ' then j.output::jsonb - 'omitted' = '{}'
end;

drop routine if exists
    evenkeel.complete, evenkeel.fail, evenkeel.fetch, evenkeel.give_up, evenkeel.snooze, evenkeel._endings, evenkeel._exchange,
    evenkeel._finish_fetched, evenkeel._has_conditions, evenkeel._job_row, evenkeel._screen, evenkeel._tend;


-- Declared and live settings ==========================================================================================

-- Every worker is now a declarer. These are arrays of rows of _declared, without `worker` and `since`, and of _subscription.
alter table evenkeel._declarer
    add settings jsonb not null default '[]',
    add subscriptions jsonb not null default '[]',
    add digest bigint generated always as (hashtextextended(settings::text || subscriptions::text, 0)) stored;

-- The declared settings that are in force. Each is that of the latest live worker to name it, and stays when none does.
create table evenkeel._declared (
    queue text collate "C" not null,
    -- 'queue', 'groups' or 'tier': the field is a column of _limit, and the name a tier's or ''.
    -- 'retention': the field is a final state, and the value is in seconds.
    -- 'kind': the name is a kind's, and the value its row of _kind.
    scope text collate "C" not null,
    name text collate "C" not null,
    field text collate "C" not null,
    value jsonb not null,
    -- Whose it is, and when that worker's process first declared.
    worker text,
    since timestamptz not null,
    primary key (queue, scope, name, field)
);

insert into evenkeel._declared (queue, scope, name, field, value, since)
select q.name, stored.*, '-infinity' from evenkeel._queue q, lateral (
    select l.scope::text, l.name, f.field, f.value
    from evenkeel._limit l, lateral (
        values ('concurrency', to_jsonb(l.concurrency)), ('rate', to_jsonb(l.rate)), ('weight', to_jsonb(l.weight))
    ) f(field, value)
    where l.queue_id = q.id and l.declared
    union all
    select 'retention', '', r.state, to_jsonb(date_part('epoch', r.keep))
    from (values ('succeeded', q.keep_succeeded), ('dead', q.keep_dead), ('cancelled', q.keep_cancelled)) r(state, keep)
    union all
    select 'kind', k.kind, '', to_jsonb(k) from evenkeel._kind k where k.queue = q.name
) stored
where stored.value is not null;

-- What a user's transaction changes as it commits, when it also deletes the rows. See limits/change_limits.sql.
create table evenkeel._limit_change (
    id bigint generated always as identity primary key,
    queue text collate "C" not null,
    edits jsonb not null
);

alter table evenkeel._queue drop keep_succeeded, drop keep_dead, drop keep_cancelled;
alter type evenkeel._news add value 'changed_declaration' before 'left_sequence';

drop function if exists evenkeel._declare_queue, evenkeel._declare_schedules, evenkeel._apply_declarations, evenkeel._read_notes;


-- Turns ===============================================================================================================
-- claim/turns.sql says how these are used. Rows that anyone may insert have no key, so that nobody waits for a producer.

drop function if exists
    evenkeel._awake, evenkeel._claim, evenkeel._finish, evenkeel._forget_dry_lanes, evenkeel._gate, evenkeel._heads, evenkeel._is_dry,
    evenkeel._next_groups, evenkeel._next_wake, evenkeel._park, evenkeel._parked_stream, evenkeel._parked_streams, evenkeel._pass_gate,
    evenkeel._pick, evenkeel._predates, evenkeel._queue_bucket, evenkeel._queue_streams, evenkeel._ready_lane, evenkeel._rooms,
    evenkeel._rouse, evenkeel._running_in, evenkeel._serve, evenkeel._sort_debts, evenkeel._start, evenkeel._streams_in_use,
    evenkeel._take_controlled_turns, evenkeel._take_turns, evenkeel._turns, evenkeel._visit, evenkeel._wake;

-- Version 1 moved the jobs of held groups to a variant of their stream, which differs in the last bit.
update evenkeel._ready j set lane = set_byte(j.lane, 7, get_byte(j.lane, 7) # 1)
where j.ctid = any(array(
    select parked.ctid from evenkeel._parked p, lateral (
        select r.ctid from evenkeel._ready r where r.lane = set_byte(p.lane, 7, get_byte(p.lane, 7) # 1) offset 0
    ) parked));
drop table evenkeel._parked, evenkeel._round;
drop type evenkeel._debt, evenkeel._claimer;
drop index evenkeel._limit_controls;
alter table evenkeel._queue drop has_controls, add is_resource boolean generated always as (starts_with(name, chr(1))) stored;

-- The round that claimed the job, and the seconds that its group was charged for it. Null means a tick.
alter table evenkeel._running add kinds_hash bigint, add expected real;

-- The ring: the lanes that may have a ready job, and are not with an account. Each row has a job that was ready when it was added.
create table evenkeel._turn (
    lane bytea not null,
    job_id bigint not null,
    group_key text collate "C" not null,
    -- The row stands for that job alone, and goes when it starts. Any other row goes when a turn finds its lane dry.
    is_lone boolean not null default false
);
insert into evenkeel._turn
select j.lane, min(j.id), min(j.group_key), count(*) = 1 from evenkeel._ready j group by j.lane
having substr(j.lane, 1, 8) = int8send(hashtextextended(min(j.kind), hashtextextended(min(j.queue), 0)));
create index _turn_in_order on evenkeel._turn (lane, job_id);

-- Where the ring stands for the claimers of a queue that serve one set of kinds.
create table evenkeel._round (
    queue_id int not null,
    kinds_hash bigint not null,
    pool bigint not null,
    -- The present, in ticks. That of a pool is the latest of its rounds.
    vtime float8 not null default 0,
    -- The lowest key that has not had its turn, and the last job id when the round began.
    next_key text collate "C" not null default '',
    horizon bigint,
    -- Since when every claim has had to choose between groups.
    rivals_since timestamptz,
    -- Whether the queue has other rounds, with which this one shares a cap or a rate by the two columns after this.
    has_siblings boolean not null default false,
    seconds_used float8 not null default 0,
    wants_until timestamptz,
    primary key (queue_id, kinds_hash)
);

create table evenkeel._pooled_kind (
    queue_id int not null,
    kind text collate "C" not null,
    pool bigint not null,
    primary key (queue_id, kind)
);

-- A group that sleeps, or whose starts do not cost one tick each. It changes only under the queue's lock.
create table evenkeel._account (
    queue_id int not null,
    group_key text collate "C" not null,
    pool bigint not null,
    -- When its next start is due, in ticks.
    vtime float8 not null,
    -- The seconds that its jobs have taken lately, and its weight at its last start.
    mean real,
    weight int not null default 1,
    -- The streams in which it may have ready jobs.
    streams bytea[] not null default '{}',
    -- Null while it is awake. Without streams, when upkeep next asks whether the row can go.
    wake_at timestamptz,
    -- Its running jobs are charged up to this time.
    charged_until timestamptz,
    -- It had run dry, and has not started a job since.
    is_quiet boolean not null default false,
    primary key (queue_id, group_key, pool)
);
create index _account_in_order on evenkeel._account (queue_id, pool, vtime) where wake_at is null;
create index _account_asleep on evenkeel._account (queue_id, wake_at) where wake_at is not null and streams <> '{}';
create index _account_idle on evenkeel._account (wake_at) where streams = '{}';

-- A job's end, for the next claim of its queue.
create table evenkeel._receipt (
    queue_id int not null,
    kinds_hash bigint,
    group_key text collate "C" not null,
    expected real not null,
    seconds real not null,
    ended_at timestamptz not null
);
create index _receipt_by_queue on evenkeel._receipt (queue_id);

-- A job that leaves _running.
create type evenkeel._departure as (
    job_id bigint, queue_id int, kinds_hash bigint, queue text collate "C", kind text collate "C", group_key text collate "C", options jsonb,
    started_at timestamptz, expected real, seconds float8
);

-- One claim. The claimer is a worker with a numbered call, or a fetch with a lease.
create type evenkeel._claimer as (
    claim bigint, queue_id int, kinds text[], attempts_allowed int[], streams bytea[], kinds_hash bigint, pool bigint,
    worker_id bigint, call_number bigint, lease interval, group_slots int, capped boolean,
    -- What it has found so far. It is contended once it has met a lock, and has more if another claim could go on at once.
    has_accounts boolean, has_flows boolean, is_contended boolean, has_more boolean, now timestamptz, bytes_left bigint,
    -- The resources that it has locked, the flows of those that it could not, and the flows that have just joined a line.
    resource_ids int[], skipped bytea[], asleep bytea[]
);


-- Resources ===========================================================================================================
-- claim/resources.sql and claim/lines.sql say how these are used. A resource's id is that of its row in _queue.

create table evenkeel._flow (
    -- The lane of its group and kind, and its own.
    group_lane bytea not null,
    priority smallint not null,
    job_id bigint not null,
    lane bytea not null,
    group_key text collate "C" not null
);
create index _flow_in_order on evenkeel._flow (group_lane, priority desc, job_id);

-- A row for each running job and each key that it uses. These rows are the count.
create table evenkeel._holding (
    job_id bigint not null,
    resource_id int not null,
    key text collate "C" not null,
    cost int not null,
    primary key (job_id, resource_id, key)
);
create index _holding_by_key on evenkeel._holding (key, resource_id);

create table evenkeel._waiter (
    lane bytea not null,
    resource_id int not null,
    key text collate "C" not null,
    queue_id int not null,
    group_key text collate "C" not null,
    -- That of its next job.
    cost int not null,
    -- The seconds that it has had of the key, over its weight. Infinite for a cost that can never fit.
    vtime float8,
    since timestamptz not null,
    -- Null while it waits.
    granted_until timestamptz,
    -- Its grants since it last started a job.
    grants int not null,
    primary key (lane, resource_id, key)
);
create index _waiter_in_line on evenkeel._waiter (resource_id, key, vtime, since);
create index _waiter_granted on evenkeel._waiter (resource_id, key, granted_until) where granted_until is not null;
create index _waiter_passed_over on evenkeel._waiter (resource_id, key) where grants >= 3;

-- From `due_at` on, a key may have room for its line. A job's end also says how long its flow has held the key.
create table evenkeel._recheck (
    queue_id int not null,
    resource_id int not null,
    key text collate "C" not null,
    due_at timestamptz not null,
    lane bytea,
    seconds float8
);
create index _recheck_by_time on evenkeel._recheck (queue_id, due_at);

-- As version 1 does for its tables whose rows die soon, and for those without a key.
do $$
declare
    churned text;
begin
    foreach churned in array '{_turn,_flow,_receipt,_recheck,_round,_account,_holding,_waiter}'::text[] loop
        execute format(
            'alter table evenkeel.%I set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off)', churned);
        if churned in ('_turn', '_flow', '_receipt', '_recheck') then
            execute format('alter table evenkeel.%I replica identity full', churned);
        end if;
    end loop;
end $$;


-- Jobs that use resources =============================================================================================

drop function if exists evenkeel.enqueue, evenkeel._outlook, evenkeel._require_read_committed, evenkeel._snooze_reported_groups;

-- The job's flow and its start, and the cost that the rate counts once the job has settled it.
alter table evenkeel._holding add lane bytea not null, add since timestamptz not null, add settled int;

-- By how much a running job has corrected its cost against a rate, until the bucket takes that in. See results/settle.sql.
create table evenkeel._settlement (
    resource_id int not null,
    key text collate "C" not null,
    change bigint not null,
    settled_at timestamptz not null
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000, vacuum_index_cleanup = on, vacuum_truncate = off);
create index _settlement_by_resource on evenkeel._settlement (resource_id);
alter table evenkeel._settlement replica identity full;


-- Topics ==============================================================================================================

-- Rows of a topic that share a name now differ in both their queue and their owner. Version 1 recorded no owner.
alter table evenkeel._subscription add owner text collate "C", drop constraint _subscription_pkey, add primary key (topic, kind, queue);
drop function if exists evenkeel.subscribe, evenkeel.unsubscribe;


-- Views of many queues ================================================================================================

-- These views let go of their functions until they are defined again. Dropping them would lose their privileges and dependents.
do $$
declare
    blank text;
begin
    for blank in
        select format('create or replace view %s as select %s', a.attrelid::regclass, string_agg(format(
            'null::%s %s as %I', format_type(a.atttypid, a.atttypmod), 'collate ' || nullif(a.attcollation, 0)::regcollation, a.attname
        ), ', ' order by a.attnum))
        from pg_catalog.pg_attribute a where a.attrelid in (to_regclass('evenkeel.queues'), to_regclass('evenkeel.demand')) and a.attnum > 0
        group by a.attrelid
    loop
        execute blank;
    end loop;
end $$;
drop function if exists evenkeel._census, evenkeel._queue_demand, evenkeel._queue_info, evenkeel._queue_names;


-- The version =========================================================================================================

-- A dump of the schema alone loses the rows, and keeps the defaults.
alter table evenkeel._migration alter version set default 2, alter compatible_from set default 2;
-- A restore without privileges may have lost this.
grant select on evenkeel._migration to public;
insert into evenkeel._migration default values;
