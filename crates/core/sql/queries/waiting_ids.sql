-- For tests: the jobs of these queues and kinds that wait.
select coalesce(json_agg(j.id order by j.id), '[]')::text from evenkeel._job j
where j.stage in ('scheduled', 'ready') and (j.queue, j.kind) in (select * from unnest($1::text[], $2::text[]))
