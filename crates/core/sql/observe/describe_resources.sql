-- Lists the resources and their keys, with their figures and limits.

-- Every resource that has a setting, or that jobs hold or wait for.
create or replace function evenkeel._resource_names() returns table (name text)
language sql stable as $$
    select substr(q.name, 2) from evenkeel._queue q
    where q.is_resource and (q.has_groups or q.paused or evenkeel._is_defined(q.id)
        or exists (select from evenkeel._holding h where h.resource_id = q.id) or (select w.flows > 0 from evenkeel._waiting_flows(q.id, null, 1000) w))
    -- No claim may have met these yet.
    union select u.resource from evenkeel._oldest_ready_uses() u
$$;

-- The keys that the 1,000 ready jobs with the lowest ids use, each with its highest cost. Jobs that can never start end up among those.
create or replace function evenkeel._oldest_ready_uses() returns table (resource text, key text, cost int)
language sql stable as $$
    select u.resource, u.key, max(u.cost)
    from (select j.options from evenkeel._ready j order by j.id limit 1000) j, jsonb_to_recordset(j.options -> 'uses') u(resource text, key text, cost int)
    group by u.resource, u.key
$$;

-- Also true if it is declared, and a claim in flight has kept that from being copied to _limit.
create or replace function evenkeel._is_resource_defined(resource text) returns boolean
language sql stable as $$
    select evenkeel._is_defined((evenkeel._queue_row(evenkeel._resource_row_name(resource))).id)
        or exists (select from evenkeel._declared d where d.queue = evenkeel._resource_row_name(resource))
$$;

-- A row of the view `resources`, but for the name. It reads every running job's keys, and `cap` rows of the lines.
create or replace function evenkeel._resource_info(resource text)
returns table (
    is_defined boolean, is_paused boolean, snoozed_until timestamptz, running bigint, keys_at_limit bigint, waiting_flows bigint, lower_bounds text[],
    concurrency int, concurrency_source text, declared_concurrency int, rate jsonb, rate_source text, declared_rate jsonb
)
language plpgsql stable rows 1 as $$
declare
    cap constant int := 10000;
    q evenkeel._queue := evenkeel._queue_row(evenkeel._resource_row_name(resource));
    held text[] := array(select distinct h.key from evenkeel._holding h where h.resource_id = q.id);
begin
    return query
    select evenkeel._is_defined(q.id), q.paused, (select s.snoozed_until from evenkeel._read_group_room(q, '', clock_timestamp()) s),
        keys.running, keys.at_limit, waiting.flows, waiting.lower_bounds, limits.*
    from (
        select coalesce(sum(s.running), 0) as running, count(*) filter (where s.running >= s.concurrency) as at_limit
        from evenkeel._read_group_rooms(q, held, clock_timestamp()) s
    ) keys, evenkeel._waiting_flows(q.id, null, cap) waiting, evenkeel._resource_limits_of(q.id, null, null) limits;
end $$;

-- The flows that still have a job, and wait in the line of this key, or with null of any.
create or replace function evenkeel._waiting_flows(resource_id int, key text, cap int)
returns table (flows bigint, lower_bounds text[])
language sql stable as $$
    select least(count(distinct w.lane) filter (where w.granted_until is null and exists (select from evenkeel._first_in(w.lane))), cap),
        case when count(*) > cap then '{waiting_flows}' else '{}' end::text[]
    from (
        (select w.lane, w.granted_until from evenkeel._waiter w where $2 is null and w.resource_id = $1 order by w.key limit cap + 1)
        union all
        (select w.lane, w.granted_until from evenkeel._waiter w where w.resource_id = $1 and w.key = $2 order by w.vtime limit cap + 1)
    ) w
$$;

-- As _limits_of, with the sources as a resource calls them.
create or replace function evenkeel._resource_limits_of(resource_id int, tier text, key text)
returns table (concurrency int, concurrency_source text, declared_concurrency int, rate jsonb, rate_source text, declared_rate jsonb)
language sql stable as $$
    select l.concurrency, replace(replace(l.concurrency_source, 'queue', 'resource'), 'group', 'key'), l.declared_concurrency,
        l.rate, replace(replace(l.rate_source, 'queue', 'resource'), 'group', 'key'), l.declared_rate
    from evenkeel._limits_of($1, false, $2, $3) l
$$;

-- A page of the keys of a resource that jobs hold or wait for, or that have a setting or a snooze, in their byte order.
create or replace function evenkeel.resource_keys(
    resource text, prefix text default '', after text default null, page_size int default 100
) returns table (
    key text, tier text, running bigint, waiting_flows bigint, lower_bounds text[], is_paused boolean, snoozed_until timestamptz, rate_room int,
    concurrency int, concurrency_source text, declared_concurrency int, rate jsonb, rate_source text, declared_rate jsonb
)
language plpgsql stable as $$
begin
    perform evenkeel._raise_fault('list a resource''s keys', case
        when resource is null then 'the resource is null'
        when (page_size between 1 and 1000) is not true then
            format('a page holds 1 to 1000 keys, not %s', coalesce(page_size::text, 'null'))
    end);
    return query select * from evenkeel._resource_key_infos(
        resource, evenkeel._page_of_resource_keys(resource collate "default", coalesce(prefix, ''), after, page_size));
end $$;

create or replace function evenkeel._page_of_resource_keys(resource text, prefix text, after text, most int) returns text[]
language plpgsql stable as $$
#variable_conflict use_variable
declare
    resource_id int := (evenkeel._queue_row(evenkeel._resource_row_name(resource))).id;
    -- No key lies between a key and that key followed by chr(1).
    first text := greatest(prefix collate "C", coalesce(after, '') || chr(1));
begin
    return array(
        select k.key
        from (
            (select distinct h.key from evenkeel._holding h where h.key >= first and h.resource_id = resource_id order by 1 limit most)
            union select * from evenkeel._keys_with_settings(nullif(resource_id, 0), first, most)
            union (
                with recursive hop(key, next_key) as (
                    select null::text collate "C", first collate "C"
                    union all
                    select following.key, following.key || chr(1) from hop, lateral (
                        select w.key from evenkeel._waiter w where w.resource_id = resource_id and w.key >= hop.next_key order by w.key limit 1
                    ) following
                )
                select hop.key from hop offset 1 limit most
            )
        ) k(key)
        where starts_with(k.key, prefix) order by k.key limit most);
end $$;

-- The figures and limits of these distinct keys, in the order given.
create or replace function evenkeel._resource_key_infos(resource text, keys text[])
returns table (
    key text, tier text, running bigint, waiting_flows bigint, lower_bounds text[], is_paused boolean, snoozed_until timestamptz, rate_room int,
    concurrency int, concurrency_source text, declared_concurrency int, rate jsonb, rate_source text, declared_rate jsonb
)
language plpgsql stable strict as $$
declare
    q evenkeel._queue := evenkeel._queue_row(evenkeel._resource_row_name(resource));
begin
    return query
    select k.group_key, k.tier, k.running::bigint, waiting.flows, waiting.lower_bounds, k.paused, k.snoozed_until,
        case when (k.rate).claims is not null then evenkeel._room(null, null, k.rate, k.spent, k.throttled_until) end, limits.*
    from (
        select s.*, (select m.tier::text collate "default" from evenkeel._tier_member m where m.group_key = s.group_key) as tier
        from evenkeel._read_group_rooms(q, keys, clock_timestamp()) s offset 0
    ) k, evenkeel._waiting_flows(q.id, k.group_key, 1000) waiting, evenkeel._resource_limits_of(q.id, k.tier, k.group_key) limits
    order by k.place;
end $$;
