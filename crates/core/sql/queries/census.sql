-- The figures behind a worker's gauges, in the order of $1: an array of objects, each with a queue and the groups to watch in it.
select coalesce(json_agg(json_build_object(
    'queue', w.figures,
    'groups', array(
        select g from evenkeel._group_infos(w.queue, nullif(array(
            select unnest(w.named)
            union select unnest(evenkeel._longest_waiting(w.queue, w.longest_waiting)) where w.longest_waiting > 0
        ), '{}')) g)
)), '[]')::text
from rows from (
    json_to_recordset($1::json) as (queue text, named text[], longest_waiting int),
    unnest(evenkeel._census(array(select watch ->> 'queue' from json_array_elements($1::json) watch)))
) w(queue, named, longest_waiting, figures)
