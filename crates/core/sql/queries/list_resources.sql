with names as materialized (
    select n.name collate "C" as name from evenkeel._resource_names() n
    where starts_with(n.name, $1) and n.name collate "C" > $2 order by 1 limit $3::int + 1
), page as materialized (
    select * from names order by name limit $3::int
)
select json_build_object(
    'items', array(select r from (select p.name, info.* from page p, evenkeel._resource_info(p.name) info) r order by r.name),
    'cursor', (select max(p.name) from page p where (select count(*) from names) > $3::int)
)::text
