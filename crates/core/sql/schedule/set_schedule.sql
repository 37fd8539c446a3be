-- Stores and removes schedules, both a client's and those that workers declare.

-- Stores a schedule for a client, and tells the workers if their next poll could come too late for it.
create or replace function evenkeel._set_schedule(definition jsonb, start timestamptz, first_tick timestamptz, notify boolean)
returns void
language plpgsql as $$
declare
    longest_poll constant interval := '1 hour';
begin
    perform evenkeel._put_schedule(definition, null, start, first_tick);
    perform pg_notify(evenkeel._channel(), 'poll')
    from evenkeel._schedule s
    where (s.group_key, s.name, s.declared) = (definition ->> 'group_key', definition ->> 'name', false)
        and notify and s.due_at - start < longest_poll;
end $$;

-- Removes a stored schedule. Returns that it did, or why not.
create or replace function evenkeel._remove_schedule(group_key text, name text) returns text
language plpgsql as $$
#variable_conflict use_variable
begin
    delete from evenkeel._schedule s where s.group_key = group_key and s.name = name and not s.declared;
    if found then
        return 'removed';
    end if;
    return coalesce(
        (select 'declared' from evenkeel._schedule_in_effect s where s.group_key = group_key and s.name = name),
        'not_found');
end $$;

-- Makes each declared schedule what the latest live worker to declare it says. The caller holds the
-- declarers' advisory lock.
create or replace function evenkeel._apply_schedules() returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    -- So that a schedule keeps its place while all its workers are down.
    keep_undeclared constant interval := '7 days';
begin
    perform evenkeel._put_schedule(latest.definition, latest.declarers, now, null)
    from (
        select (array_agg(s.definition order by d.since desc, d.worker_id))[1] as definition,
            array_agg(d.worker_id order by d.since desc, d.worker_id) as declarers
        from evenkeel._declarer d, jsonb_array_elements(d.schedules) s(definition)
        group by s.definition ->> 'group_key', s.definition ->> 'name'
    ) latest;

    update evenkeel._schedule s set declared_by = '{}', due_at = now + keep_undeclared
    where s.declared and s.declared_by <> '{}' and not s.declared_by && array(select d.worker_id from evenkeel._declarer d);

    perform pg_notify(evenkeel._channel(), 'poll');
end $$;

-- Stores a valid definition. A schedule whose timing is unchanged keeps its place, so that setting it again
-- neither repeats a tick nor puts one off. Any other begins at `start`, with its first tick if that is known.
create or replace function evenkeel._put_schedule(definition jsonb, declarers bigint[], start timestamptz, first_tick timestamptz)
returns void
language plpgsql as $$
begin
    insert into evenkeel._schedule as s (
        group_key, name, declared, declared_by, cron, time_zone, every_ms, missed_ticks, overlap,
        queue, kind, priority, delay_seconds, options, payload, settled_until, due_at)
    select d.group_key, d.name, declarers is not null, declarers, d.cron, d.time_zone, d.every_ms, d.missed_ticks, d.overlap,
        d.queue, d.kind, coalesce(d.priority, 0), d.delay_seconds, d.options::jsonb, d.payload, start, coalesce(first_tick, start)
    from jsonb_to_record(definition) d(
        group_key text, name text, cron text, time_zone text, every_ms bigint, missed_ticks text, overlap text,
        queue text, kind text, priority smallint, delay_seconds float8, options text, payload text)
    on conflict (group_key, name, declared) do update set
        declared_by = excluded.declared_by, cron = excluded.cron, time_zone = excluded.time_zone, every_ms = excluded.every_ms,
        missed_ticks = excluded.missed_ticks, overlap = excluded.overlap, queue = excluded.queue, kind = excluded.kind,
        priority = excluded.priority, delay_seconds = excluded.delay_seconds, options = excluded.options,
        payload = excluded.payload, error = null,
        (settled_until, due_at) = (
            select
                -- The old timing may have ticked since `start` was read.
                case when is_changed then greatest(excluded.settled_until, s.settled_until) else s.settled_until end,
                case when is_changed then excluded.due_at
                    when s.error is not null or s.declared_by = '{}' then s.settled_until
                    else s.due_at end
            from (values (
                (s.cron, s.time_zone, s.every_ms) is distinct from (excluded.cron, excluded.time_zone, excluded.every_ms)
            )) timing(is_changed));
end $$;
