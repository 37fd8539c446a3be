-- Ends waiting jobs whose deadline has passed, and returns their ids. The caller has locked them.
create or replace function evenkeel._expire(job_ids bigint[]) returns bigint[]
language sql as $$
    select evenkeel._end_waiting(job_ids, 'dead', 'the job''s deadline passed while it was waiting to start')
$$;
