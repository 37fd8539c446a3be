-- The streams of the kinds that have a ready job in this queue, parked or not.
create or replace function evenkeel._queue_streams(queue text) returns bytea[]
language sql stable as $$
    select array(select distinct evenkeel._stream(s.queue, s.kind) from evenkeel._ready_streams() s where s.queue = $1)
$$;
