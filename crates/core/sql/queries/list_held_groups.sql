with groups as materialized (
    select h.group_key as key, json_agg(json_build_object('name', h.name, 'since', h.since) order by h.name) as holds from evenkeel._hold h
    where h.group_key >= $1 and h.group_key > $2 and starts_with(h.group_key, $1) group by h.group_key order by h.group_key limit $3::int + 1
)
select json_build_object(
    'items', array(select to_json(g) from groups g order by g.key limit $3::int),
    'cursor', (select (array_agg(g.key order by g.key))[$3::int] from groups g having count(*) > $3::int)
)::text
