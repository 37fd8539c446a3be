-- As _sweep, among the named groups only.
create or replace function evenkeel._visit(streams bytea[], next_key text, most int, among text[])
returns table (group_keys text[], heads tid[])
language sql stable as $$
    select array_agg(g.group_key), array_agg(g.head)
    from (
        select distinct on (first.group_key) first.*
        from unnest(among) named(key), unnest(streams) s(stream), lateral (
            select j.group_key, j.priority, j.id, j.ctid as head from evenkeel._ready j
            where j.lane = evenkeel._lane(s.stream, named.key)
            order by j.priority desc, j.id limit 1
        ) first
        where named.key collate "C" >= next_key
        order by first.group_key, first.priority desc, first.id limit most
    ) g
$$;
