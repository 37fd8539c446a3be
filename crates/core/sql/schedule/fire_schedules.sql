-- Hands the due schedules to a worker, which works out their ticks, and then enqueues a job for each tick.

-- The seconds until the schedules or a departed worker's declarations need a worker, or null if there are none.
create or replace function evenkeel._next_tick() returns float8
language plpgsql as $$
begin
    if exists (select from evenkeel._departed_declarers()) then
        return 0;
    end if;
    return date_part('epoch', (select s.due_at from evenkeel._schedule s order by s.due_at limit 1) - clock_timestamp());
end $$;

-- A batch of the schedules that are due, for a worker to work out their ticks, and the time by which to do so.
-- Groups take turns. No lock outlasts this call: `version` lets _follow_plans tell that a row is still as it was read.
-- The declarations of departed workers are withdrawn first, and `changes` has the settings that this changed.
create or replace function evenkeel._due_schedules(batch int) returns json
language plpgsql as $$
declare
    now timestamptz;
    places tid[];
    schedules json;
    changes jsonb := '[]';
begin
    if exists (select from evenkeel._departed_declarers()) then
        if pg_try_advisory_xact_lock('evenkeel._declarer'::regclass::oid::int, 0) then
            changes := evenkeel._withdraw_declarations();
        end if;
    end if;

    now := clock_timestamp();
    places := evenkeel._due_in_turn(
        'select ctid as place, group_key, due_at, octet_length(payload) as size from evenkeel._schedule', null, now, batch);
    with due as materialized (
        select turn.*, s.declared_by = '{}' as is_stale, json_build_object(
            'group_key', s.group_key, 'name', s.name, 'declared', s.declared, 'version', s.xmin::text,
            'cron', s.cron, 'time_zone', s.time_zone, 'every_ms', s.every_ms, 'missed_ticks', s.missed_ticks,
            'overlap', s.overlap, 'settled_until', s.settled_until, 'payload_bytes', octet_length(s.payload)) as schedule
        from unnest(places) with ordinality turn(place, number), evenkeel._schedule s where s.ctid = turn.place
    ), deleted as (
        delete from evenkeel._schedule s where s.ctid = any(array(select d.place from due d where d.is_stale))
    )
    select coalesce(json_agg(d.schedule order by d.number), '[]') into schedules from due d where d.is_stale is not true;

    return json_build_object(
        'now', now,
        'schedules', schedules,
        'batch_bytes', evenkeel._batch_bytes(),
        'changes', changes,
        -- A row that someone holds must neither hide the next one, nor have workers spin.
        'rest_seconds', least(
            (select 0.25 from evenkeel._schedule s where s.due_at <= now order by s.due_at limit 1),
            (select date_part('epoch', s.due_at - now) from evenkeel._schedule s where s.due_at > now order by s.due_at limit 1)));
end $$;

-- Follows a worker's plans: all at once, or else one by one, so that a schedule whose job is refused holds up
-- no other. That one keeps its ticks for a later try. Returns how many schedules moved, and those that failed.
create or replace function evenkeel._fire_schedules(plans jsonb, retry_seconds float8, out moved int, out refusals jsonb)
language plpgsql as $$
declare
    deadline timestamptz;
    plan jsonb;
begin
    refusals := '[]';
    begin
        moved := evenkeel._follow_plans(plans);
        return;
    exception when others then
        moved := 0;
    end;

    -- What is left after this is still due, and comes first in the next batch.
    deadline := clock_timestamp() + interval '300 milliseconds';
    for plan in select jsonb_array_elements(plans) loop
        begin
            moved := moved + evenkeel._follow_plans(jsonb_build_array(plan));
        exception when others then
            plan := plan || jsonb_build_object(
                'ticks', '[]'::jsonb, 'settled_until', null, 'error', 'cannot enqueue its job: ' || sqlerrm,
                -- A lock that was not available soon will be.
                'due_at', clock_timestamp() + make_interval(secs => case sqlstate when '55P03' then 1 else retry_seconds end));
            moved := moved + evenkeel._follow_plans(jsonb_build_array(plan));
            refusals := refusals || jsonb_build_array(plan);
        end;
        exit when clock_timestamp() > deadline;
    end loop;
end $$;

-- Enqueues a job for each planned tick and moves its schedule on, in one statement, and returns how many
-- schedules moved. A plan for a row that has changed since it was read does nothing: so a tick has one job,
-- however many workers plan it and however late a plan arrives.
-- The lock timeout is for a job that has to wait for a producer's open transaction.
create or replace function evenkeel._follow_plans(plans jsonb) returns int
language plpgsql set lock_timeout = '100ms' as $$
declare
    moved int;
begin
    with held as materialized (
        select s.*, p.settled_until, p.due_at, p.error, row_number() over () as number,
            case
                when p.declared and exists (
                    select from evenkeel._schedule stored
                    where stored.group_key = p.group_key and stored.name = p.name and not stored.declared offset 0
                ) then '{}'
                when exists (select from evenkeel._group_stop(p.group_key)) then '{}'
                when (select true from evenkeel._hold h where h.group_key = p.group_key order by h.name limit 1) then '{}'
                when s.overlap = 'skip' and exists (select from evenkeel._locate_job(s.last_job_id)) then '{}'
                else p.ticks
            end as ticks
        from jsonb_to_recordset(plans) p(
            group_key text, name text, declared boolean, version text,
            ticks timestamptz[], settled_until timestamptz, due_at timestamptz, error text
        ), lateral (
            select s.ctid as place, s.declared_by, s.overlap, s.last_job_id,
                s.queue, s.kind, s.group_key, s.payload, s.priority, s.delay_seconds, s.options
            from evenkeel._schedule s
            where s.group_key = p.group_key and s.name = p.name and s.declared = p.declared and s.xmin::text = p.version
            for no key update skip locked
        ) s
        where not p.declared or evenkeel._is_joined(s.declared_by[1])
    ), enqueued as materialized (
        select evenkeel._insert(
            array_agg(j.queue), array_agg(j.kind), array_agg(j.group_key), array_agg(j.payload), array_agg(j.priority),
            null, array_agg(j.delay_seconds),
            array_agg(coalesce(j.options, '{}') || jsonb_build_object('tick_us', (extract(epoch from j.tick) * 1e6)::bigint)),
            true) as ids
        from (select h.*, t.tick from held h, unnest(h.ticks) t(tick) order by h.number, t.tick) j
        having count(*) > 0
    )
    update evenkeel._schedule s
    set settled_until = coalesce(h.settled_until, s.settled_until), due_at = h.due_at, error = h.error,
        last_tick = coalesce(h.ticks[cardinality(h.ticks)], s.last_tick),
        last_job_id = case when h.ticks = '{}' then s.last_job_id else (select e.ids from enqueued e)[h.jobs_so_far] end
    from (select held.*, sum(cardinality(held.ticks)) over (order by held.number) as jobs_so_far from held) h
    where s.ctid = h.place;
    get diagnostics moved = row_count;
    return moved;
end $$;
