-- Whether a job waits or runs. One snapshot sees a job that is moving in exactly one table.
create or replace function evenkeel._is_unfinished(job_id bigint) returns boolean
language sql stable as $$
    select exists (select from evenkeel._ready_row(job_id))
        or exists (select from evenkeel._running r where r.id = job_id)
        or exists (select from evenkeel._scheduled j where j.id = job_id)
$$;
