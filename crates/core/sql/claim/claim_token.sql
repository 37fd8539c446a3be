-- A claim's token is the time in microseconds, or more. A sequence alone would repeat its numbers after a failover that
-- loses its latest values, and an old report could then hit a new claim. The clock alone may step back.
create or replace function evenkeel._next_claim_token() returns bigint
language sql as $$
    select greatest(nextval('evenkeel._claim_token'), evenkeel._epoch_micros(clock_timestamp()))
$$;

-- Keeps later tokens above those that the clock has given, for the next 100 ms, which no failover is quicker than. The lock keeps two
-- callers from moving the sequence back. This runs with its owner's rights, which `setval` needs.
create or replace function evenkeel._raise_claim_tokens() returns void
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
begin
    if pg_try_advisory_xact_lock(evenkeel.lock_class(), -4) then
        perform setval('evenkeel._claim_token', now.micros + 100000) from evenkeel._epoch_micros(clock_timestamp()) now(micros)
        where now.micros > pg_sequence_last_value('evenkeel._claim_token');
    end if;
end $$;
revoke execute on function evenkeel._raise_claim_tokens from public;
