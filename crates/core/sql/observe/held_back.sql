-- How many of a queue's ready jobs could not start even if there were slots, as an object by cause. Each job counts under its first cause.
-- It reads up to 2,000 lanes. Unless the queue `is_small`, each lane has only its share of the rows that are read, so that a backlog hides no other.
create or replace function evenkeel._held_back(
    q evenkeel._queue, streams bytea[], unserved_kinds text[], is_small boolean, now timestamptz, out jobs jsonb, out is_exact boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_lanes constant int := 2000;
    most_jobs int := 10000;
    lanes bytea[];
    whole record;
begin
    if streams is null then
        select '{}', true into jobs, is_exact;
        return;
    end if;
    lanes := array(
        select hopped.lane from unnest(streams) s(stream), lateral (
            with recursive hop(lane) as (
                (select j.lane from evenkeel._ready j where j.lane >= s.stream order by j.lane limit 1)
                union all
                select (select j.lane from evenkeel._ready j where j.lane > hop.lane order by j.lane limit 1)
                from hop where hop.lane < evenkeel._past(s.stream)
            )
            select hop.lane from hop where hop.lane < evenkeel._past(s.stream)
        ) hopped
        limit most_lanes + 1);
    most_jobs := case when is_small then most_jobs else greatest(most_jobs / cardinality(lanes), 10) end;
    whole := evenkeel._admit_queue(q, now);

    with flows as materialized (
        select head.group_key, counted.jobs,
            case when head.kind = any(unserved_kinds) then 'unserved' when substr(l.lane, 1, 8) <> evenkeel._stream(q.name, head.kind) then 'sequence' end as cause,
            case when head.options ? 'uses' then least(counted.jobs, (
                select min(k.room / greatest(k.cost, 1)) from evenkeel._use_standings(head.options -> 'uses', now) k)) else counted.jobs end as fitting
        from unnest(lanes[:most_lanes]) l(lane),
            lateral (select j.group_key, j.kind, j.options from evenkeel._ready j where j.lane = l.lane order by j.priority desc, j.id limit 1) head,
            lateral (select count(*) as jobs from (select from evenkeel._ready j where j.lane = l.lane order by j.priority desc, j.id limit most_jobs) j) counted
    ), groups as materialized (
        select f.group_key, sum(f.jobs) as jobs, sum(f.jobs) filter (where f.cause = 'unserved') as unserved,
            sum(f.jobs) filter (where f.cause = 'sequence') as behind, sum(f.jobs - f.fitting) filter (where f.cause is null) as unfit,
            coalesce(sum(f.fitting) filter (where f.cause is null), 0) as open
        from flows f group by f.group_key
    ), judged as materialized (
        select g.*, case
                when q.paused then 'queue_paused'
                when (select true from evenkeel._hold h where h.group_key = g.group_key order by h.name limit 1) then 'group_held'
                when g.paused then 'group_paused'
                when g.snoozed_until is not null then 'group_snoozed'
            end as stop
        from (
            select unnest(a.keys) as group_key, unnest(a.jobs) as jobs, unnest(a.unserved) as unserved, unnest(a.behind) as behind, unnest(a.unfit) as unfit,
                unnest(a.open) as open, unnest(s.rooms) as room, unnest(s.concurrencies) as concurrency, unnest(s.running) as running,
                unnest(s.paused) as paused, unnest(s.snoozed_untils) as snoozed_until
            from (
                select array_agg(g.group_key) as keys, array_agg(g.jobs) as jobs, array_agg(g.unserved) as unserved, array_agg(g.behind) as behind,
                    array_agg(g.unfit) as unfit, array_agg(g.open) as open
                from groups g
            ) a, evenkeel._admit(q, a.keys, now) s
        ) g
    )
    select coalesce(jsonb_object_agg(c.cause, c.jobs), '{}'),
        cardinality(lanes) <= most_lanes and (is_small or (select max(f.jobs) from flows f) < most_jobs)
    into jobs, is_exact
    from (
        select c.cause, sum(c.jobs) as jobs from (
            select g.stop, g.jobs from judged g where g.stop is not null
            union all
            select c.* from judged g, lateral (values
                ('unserved', g.unserved), ('sequence', g.behind), ('resource', g.unfit),
                (case when g.concurrency - coalesce(g.running, 0) <= g.room then 'group_at_limit' else 'group_throttled' end, g.open - g.room)
            ) c where g.stop is null
            union all
            select case when q.concurrency - whole.running <= whole.room then 'queue_at_limit' else 'queue_throttled' end, sum(least(g.open, g.room)) - whole.room
            from judged g where g.stop is null
        ) c(cause, jobs) where c.jobs > 0 group by c.cause
    ) c;
end $$;
