-- The variant of a stream for the jobs of held groups, which sweeps then need not hop over.
create or replace function evenkeel._parked_stream(stream bytea) returns bytea
language sql immutable as $$
    select set_byte(stream, 7, get_byte(stream, 7) # 1)
$$;
