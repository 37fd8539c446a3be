-- Finds the queues and streams that are in use. An enqueue creates no row for either, so they are found by their jobs.

-- Every queue that has a row or a job, with its streams as _streams_in_use gives them, and who serves it. Neither streams nor workers
-- can be found by their queue, so they are read once for all queues. A queue with a running job has a row.
create or replace function evenkeel._queues_in_use()
returns table (name text, every bytea[], open bytea[], workers bigint, unserved_kinds text[])
language sql stable as $$
    with live as materialized (
        select w.queue_ids, w.streams from evenkeel._worker w where evenkeel._holds_lease(w, clock_timestamp())
    ), lookup as materialized (
        select (select jsonb_object_agg(s.stream::text, true) from (select distinct unnest(w.streams) from live w) s(stream)) as is_served,
            (select jsonb_object_agg(q.id, q.workers) from (select q.id, count(*) as workers from live w, unnest(w.queue_ids) q(id) group by q.id) q) as workers
    )
    select part.name, array_agg(part.stream) filter (where part.stream is not null),
        array_agg(part.stream) filter (where part.stream = evenkeel._stream(part.name, part.kind)), coalesce(max(part.workers), 0),
        coalesce(array_agg(distinct part.kind) filter (
            where part.kind is not null and (select l.is_served from lookup l) -> evenkeel._stream(part.name, part.kind)::text is null), '{}')
    from (
        select s.queue collate "C", s.stream, s.kind, null::bigint from evenkeel._ready_streams() s
        union all select q.name, null, null, ((select l.workers from lookup l) -> q.id::text)::bigint from evenkeel._queue q
        where not q.is_resource and (not q.is_removed or (select l.workers from lookup l) ? q.id::text
            or exists (select from evenkeel._limit l where l.queue_id = q.id) or exists (select from evenkeel._running r where r.queue_id = q.id))
        union all select q.name, null, null, null from evenkeel._scheduled_queues() q
        union all select q.name, null, null, null from evenkeel._finished_queues() q
    ) part(name, stream, kind, workers)
    group by part.name
$$;

-- A queue's streams. This reads those of all queues, so callers pass the answer on, and one that looks at many queues uses _queues_in_use.
create or replace function evenkeel._streams_in_use(queue text) returns evenkeel._queue_streams
language sql stable as $$
    select $1, array_agg(s.stream), array_agg(s.stream) filter (where s.stream = evenkeel._stream(s.queue, s.kind))
    from evenkeel._ready_streams() s where s.queue = $1
$$;

-- For each group, those of these streams in which it has a ready job. This spares a probe of each stream for each of so many groups
-- where kinds are many and most have few groups. It is null where those probes would be about as cheap.
create or replace function evenkeel._streams_by_group(streams bytea[], groups int) returns jsonb
language plpgsql stable as $$
declare
    most_lanes bigint := least(cardinality(streams)::bigint * groups / 10, 100000);
begin
    if (cardinality(streams) > 16 and most_lanes >= cardinality(streams)) is not true then
        return null;
    end if;
    return (
        select case when sum(g.lanes) <= most_lanes then jsonb_object_agg(g.group_key, g.streams::text) end
        from (
            select lane.group_key, array_agg(lane.stream) as streams, count(*) as lanes from (
                select hop.group_key, s.stream from unnest(streams) s(stream), lateral (
                    with recursive hop(group_key, next_lane) as (
                        select null::text collate "C", s.stream
                        union all
                        select j.group_key, evenkeel._past_lane(s.stream, j.group_key) from hop, lateral (
                            select j.lane, j.group_key from evenkeel._ready j where j.lane >= hop.next_lane order by j.lane limit 1
                        ) j
                        where j.lane < evenkeel._past_stream(s.stream)
                    )
                    select hop.group_key from hop offset 1
                ) hop
                limit most_lanes + 1
            ) lane group by lane.group_key
        ) g);
end $$;

-- The streams in which to look for a group's jobs, given what _streams_by_group has made of them.
create or replace function evenkeel._streams_of_group(streams bytea[], by_group jsonb, group_key text) returns bytea[]
language sql stable as $$
    select case when by_group is null then streams else (by_group ->> group_key)::bytea[] end
$$;

-- The queue's row, or what it would be. The id 0 matches nothing.
create or replace function evenkeel._queue_row(queue text) returns evenkeel._queue
language sql stable as $$
    select coalesce(
        (select q from evenkeel._queue q where q.name = queue),
        jsonb_populate_record(null::evenkeel._queue, jsonb_build_object('name', queue, 'is_resource', starts_with(queue, chr(1))) || '{
            "id": 0, "book": 0, "first_era": 0, "paused": false, "has_groups": false, "tiers": [""], "tier_concurrencies": [2147483647], "tier_weights": [1]
        }'))
$$;

-- Every stream that has a ready job, at one probe each.
create or replace function evenkeel._ready_streams() returns table (stream bytea, queue text, kind text)
language sql stable as $$
    with recursive hop(stream, queue, kind) as (
        (select substr(j.lane, 1, 8), j.queue, j.kind from evenkeel._ready j order by j.lane limit 1)
        union all
        select following.*
        from hop, lateral (
            select substr(j.lane, 1, 8), j.queue, j.kind from evenkeel._ready j
            where j.lane > evenkeel._past_stream(hop.stream) order by j.lane limit 1
        ) following
    )
    select * from hop
$$;

-- Every queue that has a scheduled job, at one probe each.
create or replace function evenkeel._scheduled_queues() returns table (name text)
language sql stable as $$
    with recursive hop(name) as (
        (select j.queue from evenkeel._scheduled j order by j.queue limit 1)
        union all
        select following.queue from hop, lateral (
            select j.queue from evenkeel._scheduled j where j.queue > hop.name order by j.queue limit 1
        ) following
    )
    select * from hop
$$;

-- Every queue that has a finished job, at one probe each.
create or replace function evenkeel._finished_queues() returns table (name text)
language sql stable as $$
    with recursive hop(name) as (
        (select f.queue from evenkeel._finished f order by f.queue limit 1)
        union all
        select following.queue from hop, lateral (
            select f.queue from evenkeel._finished f where f.queue > hop.name order by f.queue limit 1
        ) following
    )
    select * from hop
$$;
