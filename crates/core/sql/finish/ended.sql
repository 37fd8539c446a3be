-- What follows from these jobs' having just entered _finished. Succeeded jobs without options need not be named.
create or replace function evenkeel._ended(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._leave_sequences(job_ids, by_operator => false);
    perform evenkeel._follow_up(job_ids);
end $$;
