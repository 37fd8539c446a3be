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
                when s.overlap = 'skip' and exists (select from evenkeel._locate(s.last_job_id)) then '{}'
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
