-- When a bucket that was left with less than one claim has one again. Otherwise null.
create or replace function evenkeel._next_claim_at(rate evenkeel._rate, spent float8, spent_at timestamptz) returns timestamptz
language sql stable as $$
    select case when spent > rate.burst - 1 + 1e-9 then spent_at
        + ceil((least(spent, rate.burst) - rate.burst + 1) * rate.period_seconds / rate.claims * 1e6) * interval '1 microsecond' end
$$;
