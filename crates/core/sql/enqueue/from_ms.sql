-- The interval that an option in milliseconds stands for.
create or replace function evenkeel._from_ms(milliseconds jsonb) returns interval
language sql immutable as $$
    select make_interval(secs => milliseconds::float8 / 1000)
$$;
