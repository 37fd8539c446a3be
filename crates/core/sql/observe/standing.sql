-- As _standings, of one group.
create or replace function evenkeel._standing(q evenkeel._queue, group_key text, now timestamptz)
returns table (
    concurrency int, rate evenkeel._rate, weight int, paused boolean, running int, spent float8,
    snoozed_until timestamptz, throttled_until timestamptz, held_until timestamptz, room int
)
language sql stable as $$
    select s.concurrency, s.rate, s.weight, s.paused, s.running, s.spent, s.snoozed_until, s.throttled_until, s.held_until, s.room
    from evenkeel._standings(q, array[group_key], now) s
$$;
