-- Takes a consumer's report of a fetched job, and passes it to finish_attempts.sql.
--
-- How a fetched job ends. Each public function returns whether the claim still held. If it did not, nothing is recorded,
-- and a transaction that has written anything before is aborted: those writes must not commit without the outcome.

-- The work is done, so an output that cannot be stored is left out, unless the work can still be rolled back.
create or replace function evenkeel.complete(id bigint, claim bigint, output jsonb default null, notify boolean default true)
returns boolean
language plpgsql as $$
declare
    fault text := case when output is not null then evenkeel._json_fault('output', output, output::text, 1048576) end;
begin
    if fault is null then
        return evenkeel._report_fetched('complete', id, claim, 'succeeded', nullif(output, 'null')::text, null, notify);
    elsif evenkeel._has_earlier_writes() then
        perform evenkeel._raise_fault('complete', fault);
    end if;
    return evenkeel._report_fetched('complete', id, claim, 'output_omitted', fault, null, notify);
end $$;

-- If the job has more attempts, it is retried after `retry_after` or else a backoff.
create or replace function evenkeel.fail(
    id bigint, claim bigint, error text, retry_after interval default null, notify boolean default true
) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('fail', 'the error is null: say what went wrong') where error is null;
    return evenkeel._report_fetched('fail', id, claim, 'failed', evenkeel._error_text(error), retry_after, notify);
end $$;

-- The job is dead, whatever attempts it has left.
create or replace function evenkeel.give_up(id bigint, claim bigint, error text, notify boolean default true) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('give up', 'the error is null: say what went wrong') where error is null;
    return evenkeel._report_fetched('give up', id, claim, 'gave_up', evenkeel._error_text(error), null, notify);
end $$;

-- The job waits, alone or with its whole group or with all that share its key of a resource, and its attempt is given back.
create or replace function evenkeel.snooze(
    id bigint, claim bigint, delay interval, whole_group boolean default false, notify boolean default true, resource text default null
) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('snooze', 'the delay is null') where delay is null;
    if resource is not null then
        perform evenkeel._raise_fault('snooze', coalesce(
            case when whole_group then 'pass whole_group or a resource, not both' end, evenkeel._use_fault(id, claim, resource)));
        return evenkeel._report_fetched('snooze', id, claim, 'snoozed_resource', resource collate "default", delay, notify);
    end if;
    return evenkeel._report_fetched('snooze', id, claim, case when whole_group then 'snoozed_group' else 'snoozed' end, null, delay, notify);
end $$;

create or replace function evenkeel._report_fetched(
    action text, id bigint, claim bigint, ending text, detail text, delay interval, notify boolean
) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault(action, evenkeel._claim_fault(id, claim));
    perform evenkeel._stop_notifying() where not notify;
    return evenkeel._finish_fetched(id, claim, ending, detail, evenkeel._capped_seconds(delay), evenkeel._has_earlier_writes());
end $$;

-- Whether the transaction had written anything before this statement's first outcome. One statement may record many.
create or replace function evenkeel._has_earlier_writes() returns boolean
language plpgsql as $$
declare
    setting constant text := 'evenkeel' || '.first_writing_statement';
    statement text := statement_timestamp();
begin
    perform set_config(setting, statement, true) where pg_current_xact_id_if_assigned() is null;
    return current_setting(setting, true) is distinct from statement;
end $$;

-- A worker's job is refused, because its slot must stay taken until its handler has stopped.
create or replace function evenkeel._finish_fetched(
    job_id bigint, claim bigint, ending text, detail text, delay float8, aborts_if_stale boolean
) returns boolean
language plpgsql as $$
#variable_conflict use_variable
begin
    perform evenkeel._announce(r.queue) from evenkeel._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.worker_id is null;
    if found then
        if ending in ('snoozed_group', 'snoozed_resource') then
            -- The caller's transaction cannot commit in between, so it waits for the row before it takes the queue's lock.
            -- That order cannot deadlock, because the wait for the queue is given up.
            perform from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim for update;
            perform evenkeel._record_snoozes(array[job_id], array[claim], array[ending], array[detail], array[delay]);
        end if;
        if evenkeel._finish_attempts(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1 then
            return true;
        end if;
    end if;
    if aborts_if_stale then
        perform evenkeel._raise_stale_claim(job_id);
    end if;
    return false;
end $$;

-- An error's message, cut to 16 KiB between two characters, as validate.rs cuts it.
create or replace function evenkeel._error_text(error text) returns text
language plpgsql stable strict as $$
declare
    bytes bytea := convert_to(error, 'UTF8');
    kept int := 16384;
begin
    if length(bytes) <= kept then
        return error;
    end if;
    while get_byte(bytes, kept) between 128 and 191 loop
        kept := kept - 1;
    end loop;
    return format('%s… (cut from %s bytes)', convert_from(substr(bytes, 1, kept), 'UTF8'), length(bytes));
end $$;
