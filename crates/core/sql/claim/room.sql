-- How many more jobs of a group may start. The running rows are the count: there is no counter to drift.
-- This returns a table so that the planner inlines it.
create or replace function evenkeel._room(queue_id int, group_key text, queue_limit int, has_groups boolean)
returns table (room int)
language sql stable as $$
    select case when effective.concurrency = 2147483647 then 2147483647
        else effective.concurrency - (
            select count(*)::int from evenkeel._running r
            where r.queue_id = _room.queue_id and r.group_key = _room.group_key)
        end
    from (
        select case
            when _room.group_key = '' then 2147483647
            when not has_groups then queue_limit
            else coalesce((
                select g.concurrency from evenkeel._group g
                where g.queue_id = _room.queue_id and g.group_key = _room.group_key), queue_limit)
        end
        offset 0
    ) effective(concurrency)
    offset 0
$$;
