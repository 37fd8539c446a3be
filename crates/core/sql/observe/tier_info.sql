-- A row of the view `tiers`, but for the name and the resources.
create or replace function evenkeel._tier_info(tier text) returns table (members bigint, lower_bounds text[], queues text[])
language sql stable rows 1 as $$
    select least(count(*), 100000), case when count(*) > 100000 then '{members}' else '{}' end::text[],
        array(select q.name from evenkeel._queue q where $1 = any(q.tiers) and not q.is_resource order by q.name)
    from (select from evenkeel._tier_member m where m.tier = $1 limit 100001) m
$$;
call evenkeel._pin_plans('evenkeel._tier_info');
