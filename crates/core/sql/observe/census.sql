-- The figures behind the gauges. No count but that of running jobs reads more than `cap` rows.
create or replace function evenkeel._census(queues text[], cap int)
returns table (
    queue text, scheduled bigint, ready bigint, running bigint, succeeded bigint, dead bigint, cancelled bigint,
    oldest_ready_seconds float8, groups_at_limit bigint
)
language plpgsql as $$
#variable_conflict use_variable
begin
    return query
    with streams as materialized (
        select * from evenkeel._ready_streams()
    ), running_groups as materialized (
        select j.queue_id, j.group_key, count(*) as jobs from evenkeel._running j group by j.group_key, j.queue_id
    ), eldest as materialized (
        -- Where the count is capped, the oldest job is most likely among the lowest ids.
        select first.queue, min(first.run_at) as run_at
        from (select j.queue, j.run_at from evenkeel._ready j order by j.id limit 1000) first
        group by first.queue
    )
    select q.name::text collate "default",
        (select count(*) from (select from evenkeel._scheduled j where j.queue = q.name order by j.run_at limit cap) capped),
        waiting.jobs, busy.jobs, finished.jobs[1], finished.jobs[2], finished.jobs[3],
        coalesce(date_part('epoch',
            clock_timestamp() - least(waiting.run_at, (select e.run_at from eldest e where e.queue = q.name))), 0),
        busy.full_groups
    from evenkeel._queue q,
    lateral (
        select count(*) as jobs, min(capped.run_at) as run_at
        from (
            select j.run_at from streams s, lateral (
                select j.run_at from evenkeel._ready j
                where j.lane between s.stream and evenkeel._past(s.stream) order by j.lane limit cap
            ) j
            where s.queue = q.name limit cap
        ) capped
    ) waiting,
    lateral (
        select coalesce(sum(r.jobs), 0)::bigint as jobs,
            count(*) filter (where r.group_key <> ''
                and r.jobs >= g.concurrency) as full_groups
        from running_groups r, evenkeel._standing(q, r.group_key, now()) g
        where r.queue_id = q.id
    ) busy,
    lateral (
        select array_agg((
            select count(*) from (
                select from evenkeel._finished j where j.queue = q.name and j.state = s.state order by j.finished_at limit cap
            ) capped)) as jobs
        from unnest('{succeeded,dead,cancelled}'::evenkeel._final_state[]) s(state)
    ) finished
    where q.name = any(queues);
end $$;
call evenkeel._pin_plans('evenkeel._census');
