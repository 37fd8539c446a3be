-- Makes a dead or cancelled job ready again, with all its attempts. Returns whether there was one.
create or replace function evenkeel._retry(job_id bigint) returns boolean
language plpgsql as $$
declare
    job evenkeel._finished;
begin
    delete from evenkeel._finished j where j.id = job_id and j.state <> 'succeeded' returning j.* into job;
    if not found then
        return false;
    end if;
    insert into evenkeel._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    values (evenkeel._lane(evenkeel._stream(job.queue, job.kind), job.group_key),
        job.id, job.created_at, clock_timestamp(), nullif(job.options - 'deadline', '{}'),
        job.priority, job.queue, job.kind, job.group_key, job.payload);
    perform evenkeel._announce(job.queue, job.group_key);
    return true;
end $$;
call evenkeel._pin_plans('evenkeel._retry');
