-- Version 2. Programs that were built for version 1 do not work on it.


-- Unique keys ==================================================================================================


-- The kind's name and its aliases, or null if it has none. A unique key is held under each.
alter table evenkeel._kind add column names text[] collate "C";

-- The job that holds a unique key. The other fields are set if it is waiting, and then its row is locked.
create type evenkeel._key_holder as (id bigint, state text, queue text, kind text);

drop function if exists evenkeel._take_key, evenkeel._debounce, evenkeel._with_deadline_of;


-- Due rows take turns =================================================================================================

-- The minute in which a row is due, and then a hash of its group. See common/take_due_rows.sql.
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

-- The long errors that failures name by their hash. There may be several copies of one. See finish/store_errors.sql.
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

-- One index serves both, since every start pays for each index's condition.
drop index evenkeel._running_cancelling;
create index _running_watched on evenkeel._running (worker_id) where cancelling or rescues >= 2;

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
-- claim/claim.sql has the map. Anyone may insert mail, and the other tables change only under the queue's lock.

drop function if exists
    evenkeel._announce, evenkeel._awake, evenkeel._claim, evenkeel._finish, evenkeel._forget_dry_lanes, evenkeel._gate, evenkeel._heads, evenkeel._is_dry,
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
alter table evenkeel._queue drop has_controls,
    add is_resource boolean generated always as (starts_with(name, chr(1))) stored,
    -- The pool of the kinds that nobody has claimed, and the pools that are being emptied. See claim/join_pool.sql.
    add spare_pool int not null default -1,
    add closed_pools int[],
    -- See upkeep/begin_era.sql. The book is the key of the queue's rows in _round, _account and _flow.
    add era int not null default 0,
    add book bigint generated always as (id::bigint << 32 | era) stored,
    add era_began_at timestamptz not null default '-infinity',
    add era_lasts_until timestamptz not null default '-infinity',
    -- No running job is of an earlier era than this.
    add first_era int not null default 0,
    -- Unread mail is of these transactions or of later ones than the last, for as long as that server runs.
    add mail_xids xid8[],
    add mail_server_started_at timestamptz;

-- The round that claimed the job, and the seconds that its group was charged for it. Null means a tick.
-- `batch` is the id of its batch's leader, and a rider has no era. See claim/form_batches.sql.
alter table evenkeel._running add era int default 0, add kinds_hash bigint, add expected real, add batch bigint;
drop index evenkeel._running_by_group, evenkeel._running_by_queue;
create index _running_by_group on evenkeel._running (group_key, queue_id, era);
create index _running_by_queue on evenkeel._running (queue_id, expires_at, era) where expires_at is not null or capped;

-- A lane has new ready jobs, of which none has a higher priority or a lower id. It is lone if that is all one job.
create type evenkeel._arrival as (
    lane bytea, kind text collate "C", group_key text collate "C", priority smallint, floor bigint, is_lone boolean
);
-- A job has ended, after another time than its group was charged.
create type evenkeel._receipt as (kinds_hash bigint, group_key text collate "C", expected real, seconds real, ended_at timestamptz);

create table evenkeel._mail (
    xid xid8 not null default pg_current_xact_id(),
    entries int not null,
    queue text collate "C" not null,
    arrivals evenkeel._arrival[],
    receipts evenkeel._receipt[]
);
-- It is read once, so it is not worth compressing.
alter table evenkeel._mail alter arrivals set storage external, alter receipts set storage external;
insert into evenkeel._mail (queue, entries, arrivals)
select l.queue, count(*), array_agg(l.arrival) from (
    select j.queue, (j.lane, j.kind, j.group_key, max(j.priority), min(j.id), count(*) = 1)::evenkeel._arrival as arrival,
        row_number() over () / 1000 as part
    from evenkeel._ready j group by j.lane, j.queue, j.kind, j.group_key
    having substr(j.lane, 1, 8) = int8send(hashtextextended(j.kind, hashtextextended(j.queue, 0)))
) l group by l.queue, l.part;
create index _mail_by_queue on evenkeel._mail (queue, xid);

-- Where the ring stands for the claimers of a queue that serve one set of kinds.
create table evenkeel._round (
    book bigint not null,
    kinds_hash bigint not null,
    kinds int not null,
    pool int not null,
    -- Whether its pool has kinds that it does not serve.
    is_partial boolean not null default false,
    -- The present, in ticks. That of a pool is the latest of its rounds.
    vtime float8 not null default 0,
    -- The lowest key that has not had its turn, and the last job id when the round began.
    next_key text collate "C" not null default '',
    horizon bigint,
    -- Since when every claim has had to choose between groups, and has found more mail than it could read.
    rivals_since timestamptz,
    behind_since timestamptz,
    -- Whether the queue has other rounds, with which this one shares a cap or a rate by the two columns after this.
    has_siblings boolean not null default false,
    seconds_used float8 not null default 0,
    wants_until timestamptz,
    primary key (book, kinds_hash)
);

create table evenkeel._pooled_kind (
    queue_id int not null,
    kind text collate "C" not null,
    pool int not null,
    primary key (queue_id, kind)
);

-- A group that may have ready jobs of a pool's kinds, or owes time there.
create table evenkeel._account (
    book bigint not null,
    pool int not null,
    group_key text collate "C" not null,
    has_jobs boolean not null,
    -- The id of the job with which it came into the ring.
    since bigint not null,
    -- Its one flow, as in an arrival. The lane is null if it has several, which are rows of _flow.
    lane bytea,
    kind text collate "C",
    priority smallint,
    floor bigint,
    is_lone boolean not null default false,

    -- When its next start is due, in ticks. Null while it is in the ring.
    vtime float8,
    -- The seconds that its jobs have taken lately, and its weight at its last start.
    mean real,
    weight int not null default 1,
    -- Null while it is awake. Without jobs, when upkeep next asks whether the row can go.
    wake_at timestamptz,
    -- Its running jobs are charged up to this time.
    charged_until timestamptz,
    -- It had run dry, and has not started a job since.
    is_quiet boolean not null default false,
    primary key (book, group_key, pool)
);
create index _account_in_ring on evenkeel._account (book, pool, group_key) where vtime is null;
create index _account_in_order on evenkeel._account (book, wake_at, pool, vtime) where vtime is not null and has_jobs;
create index _account_idle on evenkeel._account (book, wake_at) where not has_jobs;

create table evenkeel._flow (
    book bigint not null,
    pool int not null,
    group_key text collate "C" not null,
    lane bytea not null,
    kind text collate "C" not null,
    -- It sorts no later than its first job by these two.
    priority smallint not null,
    job_id bigint not null,
    floor bigint not null,
    primary key (lane, book)
);
create index _flow_in_order on evenkeel._flow (book, group_key, pool, priority desc, job_id);

-- An account as a claim has read it. `lead` is how far it is ahead of the present, and is null in the ring.
create type evenkeel._turn as (
    place tid, key text collate "C", lane bytea, priority smallint, floor bigint, is_lone boolean, lead float8, mean real, is_quiet boolean
);

-- The streams that hold a queue's ready jobs: all of them, and those that claims read.
create type evenkeel._queue_streams as (queue_name text, every bytea[], open bytea[]);
drop function if exists evenkeel._group_infos, evenkeel._group_keys, evenkeel._longest_waiting;

-- A job that leaves _running.
create type evenkeel._departure as (
    job_id bigint, queue_id int, kinds_hash bigint, queue text collate "C", group_key text collate "C", has_uses boolean,
    started_at timestamptz, expected real, seconds float8
);

-- One claim. The claimer is a worker with a numbered call, or a fetch with a lease.
create type evenkeel._claimer as (
    claim bigint, queue_id int, era int, book bigint, kinds text[], attempts_allowed int[], kinds_hash bigint, pool int, is_partial boolean,
    worker_id bigint, call_number bigint, lease interval, group_slots int, capped boolean, needs_floors boolean,
    -- Whether any group was outside the ring at first, and whether any of those may be awake now.
    any_left_ring boolean, has_order boolean,
    -- What it has found so far. It is contended once it has met a lock, and has more if another claim could go on at once.
    has_mail boolean, is_contended boolean, has_more boolean, now timestamptz, bytes_left bigint,
    -- The resources that it has locked, the flows that use one that it could not, and the flows that have just gone to sleep.
    resource_ids int[], skipped bytea[], asleep bytea[],
    -- Its kinds that run in batches, the bytes of those that it has formed, and whether it has left one to gather.
    batches jsonb, batched_bytes bigint, has_alarms boolean
);
create type evenkeel._batch as (leader bigint, riders tid[]);


-- Resources ===========================================================================================================
-- claim/admit_uses.sql and claim/wait_in_line.sql say how these are used. A resource's id is that of its row in _queue.

-- One use of a job that a claim has picked.
create type evenkeel._use as (
    place tid, job_id bigint, lane bytea, group_key text collate "C", resource text collate "C", key text collate "C", cost int
);

-- A row for each running job and each key that it uses. These rows are the count.
create table evenkeel._holding (
    job_id bigint not null,
    resource_id int not null,
    key text collate "C" not null,
    cost int not null,
    -- The job's flow and its start, and the cost that the rate counts once the job has settled it.
    lane bytea not null,
    since timestamptz not null,
    settled int,
    primary key (job_id, resource_id, key)
);
create index _holding_by_key on evenkeel._holding (key, resource_id);

create table evenkeel._waiter (
    lane bytea not null,
    resource_id int not null,
    key text collate "C" not null,
    queue_id int not null,
    group_key text collate "C" not null,
    weight int not null,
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

-- From `due_at` on, these keys may have room for their lines. Jobs that end also say which flow has held each, and for how long.
-- A row without a resource is the alarm of a flow that is gathering a batch.
create table evenkeel._recheck (
    queue_id int not null,
    resource_id int,
    keys text[] collate "C" not null,
    due_at timestamptz not null,
    lanes bytea[],
    seconds float8[],
    gathering evenkeel._arrival
);
alter table evenkeel._recheck alter keys set storage external, alter lanes set storage external, alter seconds set storage external;
create index _recheck_by_time on evenkeel._recheck (queue_id, due_at);
create index _recheck_of_gathering on evenkeel._recheck (((gathering).lane)) where (gathering).lane is not null;

-- As version 1 does for its tables whose rows die soon, and for those without a key.
do $$
declare
    churned text;
begin
    foreach churned in array '{_mail,_flow,_recheck,_round,_account,_holding,_waiter}'::text[] loop
        execute format(
            'alter table evenkeel.%I set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
                autovacuum_vacuum_cost_delay = 0, vacuum_index_cleanup = on, vacuum_truncate = off)', churned);
        if churned in ('_mail', '_recheck') then
            execute format('alter table evenkeel.%I replica identity full', churned);
        end if;
    end loop;
end $$;


-- Jobs that use resources =============================================================================================

drop function if exists evenkeel.enqueue, evenkeel._outlook, evenkeel._require_read_committed, evenkeel._snooze_reported_groups;

-- By how much a running job has corrected its cost against a rate, until the bucket takes that in. See run/settle_cost.sql.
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


-- Workflows ===========================================================================================================
-- workflow/suspend_and_wake.sql says how these are used.

-- A handler's stored step, or a wait. The kinds are 'step', 'sleep', 'signal', 'children', and 'after' for a job's prerequisites.
create table evenkeel._step (
    job_id bigint not null,
    -- The claim that stored it.
    claim bigint,
    began_at timestamptz not null,
    -- For a wait, when the handler was told that it is over.
    ended_at timestamptz,
    -- The end of a sleep, the timeout of a signal, or the time of its own that a job with prerequisites has.
    until timestamptz,
    edges int,
    name text collate "C" not null,
    kind text collate "C" not null,
    value json,
    primary key (job_id, name)
);

create table evenkeel._signal (
    job_id bigint not null,
    name text collate "C" not null,
    sent_at timestamptz not null,
    -- Null if the wait for it has timed out.
    value json,
    primary key (job_id, name)
);

-- Those from 'dead' on are failures.
create type evenkeel._edge_state as enum ('open', 'succeeded', 'dead', 'cancelled', 'deleted');

create table evenkeel._edge (
    job_id bigint not null,
    target_id bigint not null,
    -- Null while it is open.
    ended_at timestamptz,
    state evenkeel._edge_state not null,
    place int not null,
    is_child boolean not null,
    -- The job is dead unless the target succeeds.
    is_required boolean not null,
    step text collate "C" not null,
    output json,
    error text,
    primary key (job_id, step, state, place)
) with (autovacuum_vacuum_scale_factor = 0.05);
create index _edge_by_target on evenkeel._edge (target_id);

create table evenkeel._errand (
    job_id bigint not null,
    due_at timestamptz not null,
    added_by xid8 not null default pg_current_xact_id(),
    action text collate "C" not null,
    group_key text collate "C" not null
) with (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000, vacuum_index_cleanup = on, vacuum_truncate = off);
create index _errand_by_job on evenkeel._errand (job_id);
create index _errand_by_time on evenkeel._errand (due_at);
create index _errand_by_slot on evenkeel._errand (evenkeel._due_slot(due_at, group_key), due_at)
    where evenkeel._due_slot(due_at, group_key) is not null;
alter table evenkeel._errand replica identity full;

-- When a child finished, while it is kept only for its parent. See workflow/retain_awaited.sql.
alter table evenkeel._finished add kept_finished_at timestamptz;

alter type evenkeel._filter add attribute parent_id bigint;
alter type evenkeel._group_info add attribute suspended bigint;
drop function if exists evenkeel._scheduled_in;

-- The version =========================================================================================================

-- A dump of the schema alone loses the rows, and keeps the defaults.
alter table evenkeel._migration alter version set default 2, alter compatible_from set default 2;
-- A restore without privileges may have lost this.
grant select on evenkeel._migration to public;
insert into evenkeel._migration default values;


-- Holds ===============================================================================================================

-- A group starts nothing, in any queue, while it has a row here. See limits/hold_group.sql.
create table evenkeel._hold (
    group_key text collate "C" not null,
    name text collate "C" not null,
    since timestamptz not null,
    primary key (group_key, name)
);
alter type evenkeel._group_info add attribute holds jsonb;


-- Usage ===============================================================================================================
-- observe/meter_usage.sql says how these are used.

create table evenkeel._usage_entry (
    ended_at timestamptz not null,
    queue text collate "C" not null,
    kind text collate "C" not null,
    -- An element for each attempt.
    group_keys text[] collate "C" not null,
    seconds float8[] not null
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
alter table evenkeel._usage_entry alter group_keys set storage external, alter seconds set storage external, replica identity full;

create table evenkeel._usage (
    attempts bigint not null,
    slot_seconds float8 not null,
    day date not null,
    group_key text collate "C" not null,
    queue text collate "C" not null,
    kind text collate "C" not null,
    primary key (day, group_key, queue, kind)
) with (fillfactor = 80);


-- Quotas ==============================================================================================================

alter table evenkeel._limit add max_waiting int;
create index _limit_quotas on evenkeel._limit (queue_id) where max_waiting is not null;
alter type evenkeel._group_info add attribute max_waiting int, add attribute max_waiting_source text, add attribute declared_max_waiting int;
drop function if exists evenkeel._inherited_limits;


-- Moves ===============================================================================================================

-- The jobs of this kind belong in another queue. See manage/move_kinds.sql.
create table evenkeel._kind_move (
    queue text collate "C" not null,
    kind text collate "C" not null,
    to_queue text collate "C" not null,
    -- How far the search for its scheduled jobs has come. Null at its end.
    swept_id bigint,
    primary key (queue, kind)
);

-- The row stays, since a worker that is cut off may come back with its id.
alter table evenkeel._queue add is_removed boolean not null default false;
drop function if exists evenkeel._change, evenkeel._change_one, evenkeel._change_batch;


-- Views for operators =================================================================================================

alter type evenkeel._group_info add attribute is_failing boolean;
alter type evenkeel._filter add attribute worker_id bigint;
alter table evenkeel._worker add is_draining boolean not null default false;
drop function if exists evenkeel._groups_at_limit;

-- Of the attempts that have started: those that fell due in this minute and started later, less those that fell due earlier and
-- started in it.
alter table evenkeel._rollup add backlog_change bigint not null default 0;


-- Known deaths ========================================================================================================

-- The file that its process holds locked for life, and the boot of the host that it is on. See upkeep/declare_dead.sql.
alter table evenkeel._worker add lock_file jsonb;
drop function if exists evenkeel._join;


-- Functions that have new names =======================================================================================

drop routine if exists
    evenkeel._abandon, evenkeel._behind, evenkeel._cancel, evenkeel._charge, evenkeel._claimed, evenkeel._complete,
    evenkeel._delete, evenkeel._eldest, evenkeel._ended, evenkeel._evict, evenkeel._expire, evenkeel._fetch, evenkeel._find,
    evenkeel._fire, evenkeel._follow_up, evenkeel._forget, evenkeel._forget_deleted, evenkeel._hindrances, evenkeel._hold,
    evenkeel._inquire, evenkeel._leave, evenkeel._locate, evenkeel._look, evenkeel._past, evenkeel._promote, evenkeel._prospects,
    evenkeel._pushed, evenkeel._refuse, evenkeel._release, evenkeel._renew, evenkeel._retry, evenkeel._shortlist,
    evenkeel._standing, evenkeel._standings, evenkeel._summarize, evenkeel._sweep, evenkeel._tidy;
