-- Deletes a batch of everything that is kept for a time, and does one of other slow upkeep. Returns how many jobs that was, and whether more may be left.
-- Workers call it by themselves. It is public for installations that have none.
create or replace function evenkeel.purge() returns table (jobs int, has_more boolean)
language plpgsql as $$
declare
    batch constant int := 2000;
begin
    select * into jobs, has_more from evenkeel._purge_jobs(batch);
    has_more := batch = greatest(evenkeel._purge_keys(batch), evenkeel._purge_rollups(batch), evenkeel._purge_errors(batch))
        or has_more;
    has_more := evenkeel._purge_usage(batch) or has_more;
    has_more := evenkeel._forward_moved_kinds(batch) or has_more;
    -- A claim may wait for what this locks, so it comes last.
    has_more := evenkeel._tidy(batch) or has_more;
    return next;
end $$;
