-- Every step and wait, for as long as its job is kept. That of a job's prerequisites has no name.
create or replace view evenkeel.steps as
select s.job_id, nullif(s.name, '') as name, s.kind, s.began_at, s.ended_at, s.until, coalesce(s.value, g.value) as value,
    g.name is not null and g.value is null as has_timed_out, s.edges as jobs
from evenkeel._step s left join evenkeel._signal g on s.kind = 'signal' and g.job_id = s.job_id and g.name = s.name;
