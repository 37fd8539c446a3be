-- Every stream that has a ready job, at one probe each.
create or replace function evenkeel._ready_streams() returns table (stream bigint, queue text, kind text)
language sql stable as $$
    with recursive hop as (
        (select j.stream, j.queue, j.kind from evenkeel._ready j order by j.stream limit 1)
        union all
        select following.*
        from hop, lateral (
            select j.stream, j.queue, j.kind from evenkeel._ready j
            where j.stream > hop.stream order by j.stream limit 1
        ) following
    )
    select * from hop
$$;
