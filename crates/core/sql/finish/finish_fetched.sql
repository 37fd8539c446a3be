-- Records how a fetched job ended, and returns whether its claim still held. A worker's job is refused,
-- because its slot must stay taken until its handler has stopped.
create or replace function evenkeel._finish_fetched(job_id bigint, claim bigint, ending text, detail text, delay float8)
returns boolean
language plpgsql as $$
#variable_conflict use_variable
begin
    perform evenkeel._announce(r.queue, r.group_key) from evenkeel._running r
    where r.id = any(array[job_id]) and r.claim = claim and r.worker_id is null;
    if not found then
        return false;
    end if;
    if ending = 'snoozed_group' then
        -- The caller's transaction cannot commit in between, so it waits for the row before it takes the queue's lock.
        -- That order cannot deadlock, because the wait for the queue is given up.
        perform from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim for update;
        perform evenkeel._snooze_reported_groups(array[job_id], array[claim], array[ending], array[delay]);
    end if;
    return evenkeel._finish(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1;
end $$;
call evenkeel._pin_plans('evenkeel._finish_fetched');
