-- Puts groups in tiers, whose limits they then inherit.

-- Puts a group in a tier, on every queue, or with null in none.
create or replace function evenkeel.assign_tier(group_key text, tier text) returns void
language sql as $$
    select evenkeel.assign_tiers(array[group_key], array[tier])
$$;

-- Puts each group in the tier at the same place, or with null in none. Of a key that is named twice, the last counts.
--
-- This takes no queue's lock, so that it can be part of a long transaction. It holds for claims that begin after the commit.
create or replace function evenkeel.assign_tiers(group_keys text[], tiers text[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    fault text := case
        when cardinality(group_keys) is distinct from cardinality(tiers) then 'there must be one tier for each group key'
        else (
            select f.fault from unnest(group_keys, tiers) g(key, tier), lateral (select case
                when g.key is null or g.key = '' then 'a group key is empty'
                when octet_length(g.key) > 512 then format('a group key has %s bytes, and the limit is 512', octet_length(g.key))
                when g.tier is not null then evenkeel._name_fault('tier', g.tier)
            end) f(fault)
            where f.fault is not null limit 1)
    end;
    changed text[] collate "C";
    told text[] collate "C";
begin
    perform evenkeel._raise_fault('assign a tier', fault);

    -- One sorted pass locks every row, also those that are then deleted, so overlapping calls cannot deadlock.
    with stored as (
        insert into evenkeel._tier_member as m
        select distinct on (1) g.key collate "C", coalesce(g.tier, '')
        from unnest(group_keys, tiers) with ordinality g(key, tier, place) order by 1, g.place desc
        on conflict on constraint _tier_member_pkey do update set tier = excluded.tier where m.tier <> excluded.tier
        returning m.group_key
    )
    select array_agg(stored.group_key) into changed from stored;
    delete from evenkeel._tier_member m where m.group_key = any(changed) and m.tier = '';

    -- A lane may be asleep for a limit that no longer applies. A queue may also get its first tier before this commits.
    told := array(select q.name from evenkeel._queue q where cardinality(q.tiers) > 1);
    insert into evenkeel._note (queue, news, group_keys, told)
    select q.name, 'changed_tier', part.keys, case when q.name = '' then told end
    from unnest(told || ''::text) q(name), (
        select array_agg(g.key) as keys from unnest(changed) with ordinality g(key, place) group by g.place / 1000
    ) part;
    perform evenkeel._announce(q.name)
    from unnest(told) q(name) where changed is not null;
end $$;
