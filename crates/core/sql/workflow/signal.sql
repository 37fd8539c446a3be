-- Sends a job a signal, or stores that its wait for one has timed out.

-- Sends a job a signal, which its handler gets when it asks for that name. Returns 'delivered', or why it was not:
-- 'duplicate', 'timed_out', 'finished' or 'not_found'.
create or replace function evenkeel.signal(id bigint, name text, value jsonb default 'null', notify boolean default true) returns text
language plpgsql as $$
declare
    json_text text := value::text;
begin
    perform evenkeel._raise_fault('signal', coalesce(
        case when id is null then 'the id is null' end,
        evenkeel._name_fault('signal', name), evenkeel._json_fault('signal''s value', value, json_text, 1048576)));
    return evenkeel._send_signal(id, name collate "default", json_text, notify is not false);
end $$;

-- The same for a signal that is already validated. It runs with its owner's rights, so that a producer needs none on any table.
create or replace function evenkeel._send_signal(job_id bigint, name text, value text, notify boolean) returns text
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    has_finished boolean := (select j.finished_at is not null from evenkeel._job_row(job_id) j limit 1);
begin
    if has_finished is not false then
        return case when has_finished then 'finished' else 'not_found' end;
    end if;
    insert into evenkeel._signal values (job_id, name, clock_timestamp(), value::json) on conflict do nothing;
    if not found then
        return coalesce(
            (select case when s.value is null then 'timed_out' else 'duplicate' end from evenkeel._signal s where s.job_id = job_id and s.name = name),
            'not_found');
    end if;
    perform evenkeel._stop_notifying() where not notify;
    perform evenkeel._wake_jobs_or_add_errands(array[job_id]);
    return 'delivered';
end $$;
revoke execute on function evenkeel._send_signal from public;

-- A timeout is stored in the signal's place, so whichever comes first stands, and the other learns of it. Returns those of these jobs,
-- which the caller has locked, for which an open transaction is sending the signal.
create or replace function evenkeel._time_out_signals(job_ids bigint[]) returns bigint[]
language plpgsql set lock_timeout = '1ms' as $$
declare
    now timestamptz := clock_timestamp();
    overdue record;
    undecided bigint[];
begin
    for overdue in
        select j.id, s.name from evenkeel._scheduled j, jsonb_array_elements_text(j.options -> 'waits') w(name), evenkeel._step_named(j.id, w.name) s
        where j.id = any(job_ids) and s.kind = 'signal' and s.until <= now
    loop
        begin
            insert into evenkeel._signal values (overdue.id, overdue.name, now, null) on conflict do nothing;
        exception when lock_not_available then
            undecided := undecided || overdue.id;
        end;
    end loop;
    return undecided;
end $$;
