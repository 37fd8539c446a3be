-- What became of the transaction in which a handler that has now stopped set out to complete its job:
-- 'committed', 'rolled_back', 'open', or 'unknown' if the job has been rescued. This waits for nobody, and
-- after any answer but 'open' the attempt's report will not either.
create or replace function evenkeel._inquire(job_id bigint, claim bigint, evict boolean) returns text
language plpgsql as $$
#variable_conflict use_variable
begin
    if exists (select from evenkeel._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;

    perform from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim for update skip locked;
    if not found then
        if not exists (select from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim) then
            return 'unknown';
        elsif evict then
            perform evenkeel._evict(array[job_id]);
        end if;
        return 'open';
    end if;

    -- It may have committed between the first look and the lock.
    if exists (select from evenkeel._completion c where c.job_id = job_id and c.claim = claim) then
        return 'committed';
    end if;
    -- Its statement may still be on the way. An update under this lock conflicts with _complete's, whatever the snapshot.
    update evenkeel._running r set completion_barred = true where r.id = any(array[job_id]);
    return 'rolled_back';
end $$;
call evenkeel._pin_plans('evenkeel._inquire');
