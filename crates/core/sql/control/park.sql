-- Puts these held groups' lanes to sleep until the given times, and moves up to `jobs` of their jobs out of the sweep's way.
-- A job is never moved back: waking a lane changes one row. The caller holds the queue's lock.
create or replace function evenkeel._park(queue_id int, streams bytea[], group_keys text[], untils timestamptz[], jobs int)
returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    with held as materialized (
        select lane.*
        from (select g.key, max(g.until) as until from unnest(group_keys, untils) g(key, until) group by g.key) g,
            unnest(streams) s(stream), lateral (
                select evenkeel._lane(s.stream, g.key) as open, evenkeel._lane(evenkeel._parked_stream(s.stream), g.key) as parked,
                    s.stream, g.until, g.key
                offset 0
            ) lane
        where exists (select from evenkeel._first_in(lane.open)) or exists (select from evenkeel._first_in(lane.parked))
    ), asleep as (
        insert into evenkeel._parked
        select h.open, queue_id, h.stream, h.until, h.key from held h
        where h.until is distinct from (select p.wake_at from evenkeel._parked p where p.lane = h.open)
        on conflict on constraint _parked_pkey do update set wake_at = excluded.wake_at
    )
    update evenkeel._ready j set lane = evenkeel._lane(evenkeel._parked_stream(substr(j.lane, 1, 8)), j.group_key)
    where j.ctid = any(array(
        select first.ctid from held h, lateral (
            -- The cap for each lane keeps one long backlog from using up the whole batch.
            select j.ctid from evenkeel._ready j where j.lane = h.open
            order by j.priority desc, j.id limit greatest(256, jobs / cardinality(group_keys)) for update skip locked
        ) first
        limit jobs));
end $$;
