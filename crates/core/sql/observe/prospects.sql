-- As _standings, once upkeep has done what _outlook found `due` and `lapsed`. `coming` counts the jobs that this makes ready.
create or replace function evenkeel._prospects(q evenkeel._queue, group_keys text[], due jsonb, lapsed jsonb, now timestamptz)
returns table (
    place bigint, group_key text, paused boolean, running int, snoozed_until timestamptz, throttled_until timestamptz,
    room bigint, coming int
)
language sql stable as $$
    select s.place, s.group_key, s.paused, s.running, s.snoozed_until, s.throttled_until,
        evenkeel._room(s.concurrency, greatest(s.running - coalesce((lapsed -> s.group_key)::int, 0), 0), s.rate, s.spent, s.held_until)::bigint,
        coalesce((due -> s.group_key)::int, 0)
    from evenkeel._standings(q, group_keys, now) s
    offset 0
$$;
