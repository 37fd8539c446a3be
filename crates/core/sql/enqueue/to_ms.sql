-- An interval as options store it: in milliseconds, and capped so that no sum with it overflows.
create or replace function evenkeel._to_ms(span interval) returns bigint
language sql immutable as $$
    select (extract(epoch from case when span > '100 years' then '100 years' else span end) * 1000)::bigint
$$;
