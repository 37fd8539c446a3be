-- A page of the keys of a resource that jobs hold or wait for, or that have a setting or a snooze, in their byte order.
create or replace function evenkeel.resource_keys(
    resource text, prefix text default '', after text default null, page_size int default 100
) returns table (
    key text, tier text, running bigint, waiting_flows bigint, lower_bounds text[], is_paused boolean, snoozed_until timestamptz, rate_room int,
    concurrency int, concurrency_source text, declared_concurrency int, rate jsonb, rate_source text, declared_rate jsonb
)
language plpgsql stable as $$
begin
    perform evenkeel._refuse('list a resource''s keys', case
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
call evenkeel._pin_plans('evenkeel._page_of_resource_keys');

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
        from evenkeel._standings(q, keys, clock_timestamp()) s offset 0
    ) k, evenkeel._waiting_flows(q.id, k.group_key, 1000) waiting, evenkeel._resource_limits_of(q.id, k.tier, k.group_key) limits
    order by k.place;
end $$;
call evenkeel._pin_plans('evenkeel._resource_key_infos');
