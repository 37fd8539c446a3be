with tiers as materialized (
    select t.name, to_json(t) as item from evenkeel.tiers t
    where starts_with(t.name, $1) and t.name > $2 order by t.name limit $3::int + 1
)
select json_build_object(
    'items', array(select t.item from tiers t order by t.name limit $3::int),
    'cursor', (select (array_agg(t.name order by t.name))[$3::int] from tiers t having count(*) > $3::int)
)::text
