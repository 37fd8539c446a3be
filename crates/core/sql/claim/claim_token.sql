-- A claim's token is the time in microseconds, or more. A sequence alone would repeat its numbers after a failover that
-- loses its latest values, and an old report could then hit a new claim. The clock alone may step back.
create or replace function evenkeel._next_claim_token() returns bigint
language sql as $$
    select greatest(nextval('evenkeel._claim_token'), evenkeel._epoch_micros(clock_timestamp()))
$$;

-- Keeps later tokens above those that the clock has given. This runs with its owner's rights, which `setval` needs.
create or replace function evenkeel._raise_claim_tokens() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
    now bigint := evenkeel._epoch_micros(clock_timestamp());
begin
    if now > pg_sequence_last_value('evenkeel._claim_token') then
        now := setval('evenkeel._claim_token', now);
    end if;
end $$;
revoke execute on function evenkeel._raise_claim_tokens from public;
