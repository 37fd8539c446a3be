-- Version 2. Programs that were built for version 1 do not work on it.


-- Unique keys ==================================================================================================


-- The kind's name and its aliases, or null if it has none. A unique key is held under each.
alter table evenkeel._kind add column names text[] collate "C";

-- The job that holds a unique key. The other fields are set if it is waiting, and then its row is locked.
create type evenkeel._key_holder as (id bigint, state text, queue text, kind text);

drop function if exists evenkeel._take_key, evenkeel._debounce, evenkeel._with_deadline_of;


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


-- Declared settings ===================================================================================================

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

alter table evenkeel._queue drop keep_succeeded, drop keep_dead, drop keep_cancelled;
alter type evenkeel._news add value 'changed_declaration' before 'left_sequence';

drop function if exists evenkeel._declare_queue, evenkeel._declare_schedules, evenkeel._apply_declarations, evenkeel._read_notes;


-- The version =========================================================================================================

-- A dump of the schema alone loses the rows, and keeps the defaults.
alter table evenkeel._migration alter version set default 2, alter compatible_from set default 2;
-- A restore without privileges may have lost this.
grant select on evenkeel._migration to public;
insert into evenkeel._migration default values;
