-- How much of a burst is still spent now. It is refilled at the rate that holds now, so a change of rate acts at once.
create or replace function evenkeel._spent(rate evenkeel._rate, spent float8, spent_at timestamptz, now timestamptz) returns float8
language sql stable as $$
    select case when spent is null then 0 else
        greatest(least(spent, rate.burst) - greatest(date_part('epoch', now - spent_at), 0) * rate.claims / rate.period_seconds, 0) end
$$;
