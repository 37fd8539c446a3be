-- Workers may share a name, so the cursor also has the id.
with workers as materialized (
    select k.key, to_json(w) as item from evenkeel.workers w, lateral (select (w.name || E'\t' || w.id) collate "C" as key) k
    where starts_with(w.name, $1) and k.key > $2 order by k.key limit $3::int + 1
)
select json_build_object(
    'items', array(select w.item from workers w order by w.key limit $3::int),
    'cursor', (select (array_agg(w.key order by w.key))[$3::int] from workers w having count(*) > $3::int)
)::text
