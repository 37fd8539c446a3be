-- A wait as validate.rs caps it, so that no sum with it overflows. One that is negative is over already.
create or replace function evenkeel._capped_seconds(wait interval) returns float8
language sql immutable strict as $$
    select date_part('epoch', least(greatest(wait, interval '0'), interval '36500 days'))
$$;
