-- For tests: the jobs of these queues and kinds that are suspended on one of the signals in $3, each with that name.
select coalesce(json_agg(json_build_array(j.id, s.name) order by j.id), '[]')::text
from evenkeel._scheduled j, jsonb_array_elements_text(j.options -> 'waits') w(name), evenkeel._step_named(j.id, w.name) s
where (j.queue, j.kind) in (select * from unnest($1::text[], $2::text[])) and s.kind = 'signal' and s.name = any($3::text[])
