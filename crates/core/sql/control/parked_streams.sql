-- The streams of a queue that have a row in _parked, at one probe each.
create or replace function evenkeel._parked_streams(queue_id int) returns table (stream bytea)
language sql stable as $$
    with recursive hop(stream) as (
        select ''::bytea
        union all
        select following.stream from hop, lateral (
            select p.stream from evenkeel._parked p where p.queue_id = $1 and p.stream > hop.stream order by p.stream limit 1
        ) following
    )
    select hop.stream from hop where hop.stream <> ''
$$;
