-- How many more jobs of a group may start. The running rows are the count: there is no counter to drift.
-- This returns a table so that the planner inlines it.
create or replace function evenkeel._room(queue_id int, group_key text, queue_limit int, has_groups boolean)
returns table (room int)
language sql stable as $$
    select case
        when group_key = '' or (queue_limit = 2147483647 and not has_groups) then 2147483647
        else coalesce(
            case when has_groups then (
                select g.concurrency from evenkeel._group g
                where g.queue_id = _room.queue_id and g.group_key = _room.group_key
            ) end,
            queue_limit
        ) - (
            select count(*)::int from evenkeel._running r
            where r.queue_id = _room.queue_id and r.group_key = _room.group_key
        )
    end
$$;
