-- The variant of a stream for jobs that wait for another of their sequence. No claim reads it.
create or replace function evenkeel._behind(stream bytea) returns bytea
language sql immutable as $$
    select set_byte(stream, 7, get_byte(stream, 7) # 2)
$$;
