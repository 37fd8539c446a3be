-- The channel on which workers listen. What arrives there is only a hint: they also poll.
create or replace function evenkeel._channel() returns text
language sql stable as $$
    select 'evenkeel_' || 'evenkeel._queue'::regclass::oid::text
$$;
