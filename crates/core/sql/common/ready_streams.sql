-- Every stream that has a ready job, at one probe each.
create or replace function evenkeel._ready_streams() returns table (stream bytea, queue text, kind text)
language sql stable as $$
    with recursive hop(stream, queue, kind) as (
        (select substr(j.lane, 1, 8), j.queue, j.kind from evenkeel._ready j order by j.lane limit 1)
        union all
        select following.*
        from hop, lateral (
            select substr(j.lane, 1, 8), j.queue, j.kind from evenkeel._ready j
            where j.lane > evenkeel._past(hop.stream) order by j.lane limit 1
        ) following
    )
    select * from hop
$$;
