-- The next `most` groups from next_key on that have a ready job in these streams, each with its first job.
-- It hops from lane to lane, so a backlog costs one probe however long it is. `newest` is the highest id
-- among those jobs.
create or replace function evenkeel._sweep(streams bytea[], next_key text, most int)
returns table (group_keys text[], heads tid[], newest bigint)
language sql stable as $$
    select array_agg(g.group_key), array_agg(g.head), max(g.id)
    from (
        select distinct on (hopped.group_key) hopped.*
        from unnest(streams) s(stream), lateral (
            with recursive hop(group_key, priority, id, head, next_lane) as (
                select null::text collate "C", null::smallint, null::bigint, null::tid, evenkeel._lane(s.stream, next_key)
                union all
                select first.*
                from hop, lateral (
                    select j.group_key, j.priority, j.id, j.ctid, evenkeel._lane(substr(j.lane, 1, 8), j.group_key || chr(1)) as next_lane
                    from evenkeel._ready j
                    where j.lane >= hop.next_lane
                    order by j.lane, j.priority desc, j.id limit 1
                ) first
                -- Inside the probe this would be compared with every entry on the page.
                where substr(first.next_lane, 1, 8) = s.stream
            )
            select hop.group_key, hop.priority, hop.id, hop.head from hop offset 1 limit most
        ) hopped
        order by hopped.group_key, hopped.priority desc, hopped.id limit most
    ) g
$$;
