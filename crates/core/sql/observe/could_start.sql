-- A row for each job of a group that could start now, if there were slots and its queue let it. Jobs are read only as
-- rows are asked for. `due` and `lapsed` are those of _outlook.
create or replace function evenkeel._could_start(
    q evenkeel._queue, streams bytea[], group_key text, due jsonb, lapsed jsonb, now timestamptz
) returns table (could_start boolean)
language sql stable as $$
    select true
    from (
        select case when s.held_until is not null or not coalesce(lapsed ? group_key, false) then s.room else greatest(least(
            s.concurrency::bigint - coalesce(s.running, 0) + (lapsed -> group_key)::int, floor((s.rate).burst - s.spent + 1e-9)), 0)
        end::bigint as room
        from evenkeel._standing(q, group_key, now) s offset 0
    ) g, lateral (
        select from generate_series(1, coalesce((due -> group_key)::int, 0) + coalesce((lapsed -> group_key)::int, 0))
        union all
        select from unnest(streams) s(stream), lateral (
            -- Only a race leaves a job here that is not first in its sequence, so there are few to pass over.
            select j.id, j.options from evenkeel._ready j where j.lane = evenkeel._lane(s.stream, $3)
            order by j.priority desc, j.id limit g.room + 100
        ) j, evenkeel._is_next(j.id, q.name, $3, j.options) n
        where n.is_next
        limit g.room
    ) job
$$;
