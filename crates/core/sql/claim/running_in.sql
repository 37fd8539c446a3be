-- How many jobs each of these groups is running, by key, for those that run any. The running rows are the count: there is no
-- counter to drift. They are read in one pass for all the groups, which costs far less than a probe for each.
create or replace function evenkeel._running_in(queue_id int, group_keys text[]) returns table (counts jsonb)
language sql stable as $$
    select jsonb_object_agg(r.group_key, r.jobs)
    from (
        select j.group_key, count(*) as jobs from evenkeel._running j
        where j.queue_id = $1 and j.group_key = any(group_keys) group by j.group_key
    ) r
$$;
