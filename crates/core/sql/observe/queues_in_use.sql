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
call evenkeel._pin_plans('evenkeel._queues_in_use');
