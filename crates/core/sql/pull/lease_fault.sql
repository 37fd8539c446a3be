create or replace function evenkeel._lease_fault(lease interval) returns text
language sql immutable as $$
    select case when lease is null or lease <= interval '0' then 'the lease must be longer than zero' end
$$;
