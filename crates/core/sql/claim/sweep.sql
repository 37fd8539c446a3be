-- Hops from group to group in each stream, from next_key on, until `want` groups with room are found.
-- Each row is a group's first job in one stream, so a blocked backlog costs one probe however long it is.
-- A group whose jobs all came after the round's horizon has no room in this round.
create or replace function evenkeel._sweep(
    queue_id int, streams bigint[], queue_limit int, has_groups boolean, next_key text, horizon bigint, want int
) returns table (group_key text, priority smallint, id bigint, head tid, room int)
language sql stable as $$
    select hopped.* from unnest(streams) s(stream), lateral (
        with recursive hop(group_key, priority, id, head, room, next_key, wanted) as (
            select null::text collate "C", null::smallint, null::bigint, null::tid, 0, next_key collate "C", want
            union all
            select first.*, first.group_key || chr(1), hop.wanted - (first.room > 0)::int
            from hop, lateral (
                select j.group_key, j.priority, j.id, j.ctid,
                    case when horizon is null or j.id <= horizon or evenkeel._predates(streams, j.group_key, horizon)
                        then r.room else 0
                    end as room
                from evenkeel._ready j, evenkeel._room(queue_id, j.group_key, queue_limit, has_groups) r
                where j.stream = s.stream and j.group_key >= hop.next_key
                order by j.group_key, j.priority desc, j.id limit 1
            ) first
            where hop.wanted > 0
        )
        select hop.group_key, hop.priority, hop.id, hop.head, hop.room from hop where hop.id is not null
    ) hopped
$$;
