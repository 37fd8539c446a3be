-- The same rows as _sweep, for the named groups only.
create or replace function evenkeel._visit(
    queue_id int, streams bigint[], queue_limit int, has_groups boolean, next_key text, group_keys text[]
) returns table (group_key text, priority smallint, id bigint, head tid, room int)
language sql stable as $$
    select first.*
    from unnest(group_keys) g(key), unnest(streams) s(stream), lateral (
        select j.group_key, j.priority, j.id, j.ctid, r.room
        from evenkeel._ready j, evenkeel._room(queue_id, j.group_key, queue_limit, has_groups) r
        where j.stream = s.stream and j.group_key = g.key
        order by j.priority desc, j.id limit 1
    ) first
    where g.key collate "C" >= next_key
$$;
