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
call evenkeel._pin_plans('evenkeel._due_schedules');
