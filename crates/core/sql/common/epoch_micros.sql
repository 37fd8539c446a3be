-- Microseconds since 1970. Idempotency keys contain this, so it must never change.
create or replace function evenkeel._epoch_micros(moment timestamptz) returns bigint
language sql stable as $$
    select (date_part('epoch', moment) * 1e6)::bigint
$$;

-- What claimed.rs gives handlers. An id can be given out again after a failover, but not in the same microsecond.
create or replace function evenkeel._idempotency_key(job_id bigint, created_at timestamptz) returns text
language sql stable as $$
    select job_id::text || '-' || evenkeel._epoch_micros(created_at)::text
$$;
