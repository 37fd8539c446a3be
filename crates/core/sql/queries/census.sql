-- The figures behind a worker's gauges, in the order of $1: an array of objects, each with a queue and the groups to watch in it.
with in_use as materialized (select n.name, n.every, n.open from evenkeel._queues_in_use() n)
select coalesce(json_agg(json_build_object(
    'queue', w.figures,
    'groups', array(select g from evenkeel._group_infos(own.streams, nullif(watched.keys, '{}')) g),
    'seconds_today', coalesce((
        select json_object_agg(u.group_key, u.seconds) from (
            select u.group_key, sum(u.slot_seconds) as seconds from evenkeel.usage u
            where watched.keys <> '{}' and u.day = evenkeel._utc_day(now()) and u.queue = w.queue and u.group_key = any(watched.keys)
            group by u.group_key
        ) u), '{}')
)), '[]')::text
from rows from (
    json_to_recordset($1::json) as (queue text, named text[], longest_waiting int, busiest int),
    unnest(evenkeel._read_gauge_figures(array(select watch ->> 'queue' from json_array_elements($1::json) watch)))
) w(queue, named, longest_waiting, busiest, figures)
left join lateral (
    select (w.queue, n.every, n.open)::evenkeel._queue_streams as streams from in_use n
    where n.name = w.queue and (w.named <> '{}' or w.longest_waiting > 0 or w.busiest > 0) limit 1
) own on true, lateral (
    select array(
        select unnest(w.named)
        union select unnest(evenkeel._longest_waiting(own.streams, w.longest_waiting)) where w.longest_waiting > 0
        union (
            select u.group_key collate "default" from evenkeel.usage u
            where w.busiest > 0 and u.day = evenkeel._utc_day(now()) and u.queue = w.queue and u.group_key is not null
            group by u.group_key order by sum(u.slot_seconds) desc, u.group_key limit w.busiest)
    ) as keys offset 0
) watched
