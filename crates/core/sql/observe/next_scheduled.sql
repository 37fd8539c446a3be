-- How many of the queue's next 10,000 scheduled jobs each group has, and whether those are all. No index finds a group's
-- scheduled jobs, because every delay and every retry would pay for it.
create or replace function evenkeel._next_scheduled(queue text, out jobs jsonb, out is_whole boolean)
language sql stable as $$
    select jsonb_object_agg(g.group_key, g.jobs), coalesce(sum(g.jobs), 0) <= 10000
    from (
        select j.group_key, count(*) as jobs
        from (select j.group_key from evenkeel._scheduled j where j.queue = $1 order by j.run_at limit 10001) j
        group by j.group_key
    ) g
$$;
