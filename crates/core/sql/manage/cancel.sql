-- Cancels a waiting job, or asks a running one to stop. Returns which, or why it did neither.
create or replace function evenkeel._cancel(job_id bigint) returns text
language plpgsql as $$
declare
    job evenkeel._scheduled;
    state text;
begin
    perform evenkeel._commit_durably();
    -- A job that is moving between tables can be missed by each write. A read sees it in exactly one.
    loop
        select j.state into state from evenkeel.jobs j where j.id = job_id;
        if not found then
            return 'not_found';
        elsif state in ('succeeded', 'dead', 'cancelled') then
            return 'already_finished';
        end if;

        update evenkeel._running r set cancelling = true where r.id = job_id;
        if found then
            perform pg_notify(evenkeel._channel(), 'poll');
            return 'stopping';
        end if;

        delete from evenkeel._scheduled j where j.id = job_id returning j.* into job;
        exit when found;
        delete from evenkeel._ready j
        where j.ctid = (select r.ctid from evenkeel._ready r where r.id >= job_id order by r.id limit 1) and j.id = job_id
        returning j.id, j.created_at, j.run_at, j.timeout_ms, j.max_attempts, j.attempt, j.rescues, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        into job;
        exit when found;
    end loop;

    insert into evenkeel._finished select null, clock_timestamp(), job.*, 'cancelled', null;
    return 'cancelled';
end $$;
