-- The streams that hold a queue's ready jobs: all of them, and those that claims read.
create or replace function evenkeel._streams_in_use(
    queue text, out every bytea[], out open bytea[], out kinds text[]
)
language sql stable as $$
    select array_agg(s.stream),
        array_agg(s.stream) filter (where s.stream = evenkeel._stream(s.queue, s.kind)),
        array_agg(distinct s.kind)
    from evenkeel._ready_streams() s where s.queue = $1
$$;
