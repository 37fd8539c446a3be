-- Every queue that has a row or a job, at one probe each. A queue with a running job has a row.
create or replace function evenkeel._queue_names() returns table (name text)
language sql stable as $$
    with recursive scheduled(queue) as (
        select '' collate "C"
        union all
        select (select j.queue from evenkeel._scheduled j where j.queue > hop.queue order by j.queue limit 1)
        from scheduled hop where hop.queue is not null
    ), finished(queue) as (
        select '' collate "C"
        union all
        select (select j.queue from evenkeel._finished j where j.queue > hop.queue order by j.queue limit 1)
        from finished hop where hop.queue is not null
    )
    select q.name from evenkeel._queue q
    union select s.queue from evenkeel._ready_streams() s
    union select s.queue from scheduled s where s.queue <> ''
    union select f.queue from finished f where f.queue <> ''
$$;
call evenkeel._pin_plans('evenkeel._queue_names');
