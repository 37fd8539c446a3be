-- Version 2. Programs that were built for version 1 do not work on it.


-- Unique keys =========================================================================================================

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
where case when pg_column_size(j.output) < 1000 then j.output::text ~ '^\{"omitted": ?"the output [^"]*"\}$' end;

drop routine if exists
    evenkeel.complete, evenkeel.fail, evenkeel.fetch, evenkeel.give_up, evenkeel.snooze, evenkeel._endings, evenkeel._exchange,
    evenkeel._finish_fetched, evenkeel._has_conditions, evenkeel._job_row, evenkeel._screen, evenkeel._tend;


-- The version =========================================================================================================

insert into evenkeel._migration (version, compatible_from) values (2, 2);
