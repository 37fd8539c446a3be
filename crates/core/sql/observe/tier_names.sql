-- Every tier that has a member, or limits in some queue or resource, at one probe each.
create or replace function evenkeel._tier_names() returns table (name text)
language sql stable as $$
    with recursive assigned(tier) as (
        select '' collate "C"
        union all
        select (select m.tier from evenkeel._tier_member m where m.tier > hop.tier order by m.tier limit 1)
        from assigned hop where hop.tier is not null
    )
    select a.tier from assigned a where a.tier <> ''
    union select unnest(q.tiers[2:]) from evenkeel._queue q
$$;
call evenkeel._pin_plans('evenkeel._tier_names');
