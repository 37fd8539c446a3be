-- Completes a running job inside its handler's transaction. If the claim is stale or the job is completed already, that can
-- commit nothing. The job keeps its slot: _release ends it once the handler has stopped.
create or replace function evenkeel._complete(job_id bigint, claim bigint, output json, longest_idle interval)
returns void
language plpgsql as $$
begin
    perform evenkeel._hold_claim(job_id, claim, longest_idle);
    insert into evenkeel._completion values (job_id, claim, output);
exception when unique_violation then
    perform evenkeel._raise_stale_claim(job_id);
end $$;
call evenkeel._pin_plans('evenkeel._complete');
