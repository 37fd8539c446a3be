-- For tests: the jobs of these queues and kinds that are scheduled, suspended or ready.
select coalesce(json_agg(j.id order by j.id), '[]')::text from evenkeel.jobs j
where j.state in ('scheduled', 'suspended', 'ready') and (j.queue, j.kind) in (select * from unnest($1::text[], $2::text[]))
