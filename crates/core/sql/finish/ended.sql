-- What follows from these jobs' having just entered _finished. Of those that succeeded, _finish names only the ones with
-- an option that matters here.
create or replace function evenkeel._ended(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._leave_sequences(job_ids, by_operator => false);
    perform evenkeel._follow_up(job_ids);
    perform evenkeel._release_keys(job_ids), evenkeel._forget_deadlines(job_ids);
    perform evenkeel._end_workflows(job_ids);
    -- Last, because the rows are gone after it.
    perform evenkeel._forget_deleted(job_ids);
end $$;
