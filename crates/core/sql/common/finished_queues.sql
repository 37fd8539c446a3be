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
