-- Like the other lists, this takes a prefix, a cursor and a limit, and gives the items with the cursor for more, if any.
with names as materialized (
    select n.name collate "C" as name, n as in_use from evenkeel._queues_in_use() n
    where starts_with(n.name, $1) and n.name collate "C" > $2 order by 1 limit $3::int + 1
), page as materialized (
    select * from names order by name limit $3::int
)
select json_build_object(
    'items', array(select q from (select p.name, info.* from page p, evenkeel._queue_info(p.name, p.in_use) info) q order by q.name),
    'cursor', (select max(p.name) from page p where (select count(*) from names) > $3::int)
)::text
