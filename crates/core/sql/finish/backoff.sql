-- Seconds to wait after this many failures: doubling from 1 s up to an hour, less up to half at random.
create or replace function evenkeel._backoff(failures int) returns float8
language sql as $$
    select least(2 ^ least(failures - 1, 12), 3600) * (1 - random() / 2)
$$;
