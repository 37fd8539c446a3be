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
    return evenkeel._finish(array[job_id], array[claim], array[ending], array[detail], array[delay]) = 1;
end $$;
call evenkeel._pin_plans('evenkeel._finish_fetched');
