-- Converts times to and from the forms in which they are stored and sent.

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

-- The interval that an option in milliseconds stands for.
create or replace function evenkeel._from_ms(milliseconds jsonb) returns interval
language sql immutable as $$
    select make_interval(secs => milliseconds::float8 / 1000)
$$;
