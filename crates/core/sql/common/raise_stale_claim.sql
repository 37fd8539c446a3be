-- Aborts the transaction, so that nothing commits with the outcome of a job that is no longer the caller's.
create or replace function evenkeel._raise_stale_claim(job_id bigint) returns void
language plpgsql as $$
begin
    -- claimed.rs knows this message.
    raise object_not_in_prerequisite_state using
        message = format('the claim on job %s is stale', job_id),
        hint = 'The job is finished or was rescued. Roll the transaction back.';
end $$;
