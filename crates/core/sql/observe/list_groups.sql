-- Finds a page of a queue's groups.

-- A page of the groups that have an unfinished job, a setting or a snooze in this queue, in the byte order of their keys.
create or replace function evenkeel.groups(
    queue text, prefix text default '', after text default null, page_size int default 100
) returns setof evenkeel._group_info
language plpgsql stable as $$
declare
    streams evenkeel._queue_streams;
begin
    if queue is null then
        raise invalid_parameter_value using message = 'cannot list groups: the queue is null';
    elsif page_size is null or page_size not between 1 and 1000 then
        raise invalid_parameter_value using message = format(
            'a page holds 1 to 1000 groups, not %s', coalesce(page_size::text, 'null'));
    end if;
    streams := evenkeel._streams_in_use(queue collate "default");
    return query select * from evenkeel._group_infos(
        streams, nullif(evenkeel._group_keys(streams, coalesce(prefix, '') collate "default", after, page_size), '{}'));
end $$;

-- The same for the Rust client, with the cursor for more.
create or replace function evenkeel._group_page(streams evenkeel._queue_streams, prefix text, after text, most int) returns json
language sql stable as $$
    select json_build_object(
        'items', array(select g from evenkeel._group_infos(streams, nullif(page.keys[:most], '{}')) g),
        'cursor', case when cardinality(page.keys) > most then page.keys[most] end)
    from evenkeel._group_keys(streams, prefix, after, most + 1) page(keys)
$$;

-- The keys for a page of `groups`.
create or replace function evenkeel._group_keys(streams evenkeel._queue_streams, prefix text, after text, most int) returns text[]
language plpgsql stable as $$
#variable_conflict use_variable
declare
    queue text := streams.queue_name;
    queue_id int := (evenkeel._queue_row(queue)).id;
    -- No key lies between a key and that key followed by chr(1). Jobs without a group are left out.
    first text := greatest(prefix collate "C", coalesce(after, '') || chr(1));
begin
    return array(
        select g.key
        from (
            select unnest(s.group_keys) collate "C" from evenkeel._list_ready_groups(streams.every, first, most) s
            union (
                select distinct r.group_key from evenkeel._running r
                where r.group_key >= first and r.queue_id = queue_id order by 1 limit most
            ) union (
                select * from evenkeel._keys_with_settings(queue_id, first, most)
            ) union (
                with recursive hop(group_key, next_key) as (
                    select null::text collate "C", first collate "C"
                    union all
                    select following.group_key, following.group_key || chr(1) from hop, lateral (
                        select j.group_key from evenkeel._scheduled j
                        where j.queue = queue and j.group_key >= hop.next_key and j.group_key <> '' order by j.group_key limit 1
                    ) following
                )
                select hop.group_key from hop offset 1 limit most
            )
        ) g(key)
        where starts_with(g.key, prefix) order by g.key limit most);
end $$;

-- From `first` on, at least the first `most` keys of a queue's groups, or of a resource, that have a setting or a snooze.
create or replace function evenkeel._keys_with_settings(queue_id int, first text, most int) returns table (key text)
language sql stable as $$
    (select l.name from evenkeel._limit l where l.queue_id = $1 and l.scope = 'group' and l.name >= first collate "C" order by 1 limit most)
    union (
        select distinct s.group_key from evenkeel._snooze s
        where s.queue_id = $1 and s.group_key >= first collate "C" and s.until > clock_timestamp() order by 1 limit most)
$$;

-- The ways in which keys of a queue's groups begin with these letters, each in either case, and perhaps after a space.
-- It follows them letter by letter, which costs the same however many groups there are.
create or replace function evenkeel._list_key_spellings(streams evenkeel._queue_streams, lower_case text[], upper_case text[]) returns text[]
language plpgsql stable as $$
declare
    most constant int := 4;
    beginnings text[] := array['', ' ', '  ', E'\t'];
begin
    for place in 1 .. cardinality(lower_case) loop
        beginnings := array(
            select longer.text from unnest(beginnings) b(text), lateral (select b.text || lower_case[place] union select b.text || upper_case[place]) longer(text)
            where evenkeel._group_keys(streams, longer.text, null, 1) <> '{}' order by longer.text collate "C" desc limit most);
        exit when beginnings = '{}';
    end loop;
    return beginnings;
end $$;

-- The next `most` groups from next_key on that have a ready job in these streams, each with its first job.
-- It hops from lane to lane, so a backlog costs one probe however long it is. `newest` is the highest id
-- among those jobs.
create or replace function evenkeel._list_ready_groups(streams bytea[], next_key text, most int)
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
