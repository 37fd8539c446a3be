-- The rate, or null if it is unlimited.
create or replace function evenkeel._unless_unlimited(rate evenkeel._rate) returns evenkeel._rate
language sql immutable as $$
    select case when rate.claims < 2147483647 then rate end
$$;
