-- The second key of the advisory lock by which a transaction that completes this job can be found.
create or replace function evenkeel._completion_key(job_id bigint) returns int
language sql immutable as $$
    select (job_id % 2147483647)::int
$$;
