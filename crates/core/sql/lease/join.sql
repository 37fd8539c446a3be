-- Gives a worker a new identity and a lease. Each kind comes with its queue.
create or replace function evenkeel._join(
    name text, slots int, lease_seconds float8, queue_ids int[], kinds text[], at_most_once_kinds text[],
    lock_file jsonb default null
) returns bigint
language plpgsql as $$
#variable_conflict use_variable
declare
    lease interval := make_interval(secs => lease_seconds);
    worker_id bigint;
begin
    perform evenkeel._commit_durably();
    insert into evenkeel._worker as w (name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, expires_at, lock_file)
    select name, slots, array_agg(distinct q.id), array_agg(k.kind), array_agg(evenkeel._stream(q.name, k.kind)), array_agg(q.id),
        at_most_once_kinds, lease, clock_timestamp() + lease, lock_file
    from unnest(queue_ids, kinds) k(queue_id, kind)
    join evenkeel._queue q on q.id = k.queue_id
    returning w.id into worker_id;
    -- The others may now share a queue with kinds that they do not serve, or have a new neighbour to watch.
    perform pg_notify(evenkeel._channel(), 'poll');
    return worker_id;
end $$;
