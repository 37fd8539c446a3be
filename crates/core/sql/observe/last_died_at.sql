-- When the newest of a queue's stored dead jobs died, or null. Unlike their count, this moves however many there are.
create or replace function evenkeel._last_died_at(queue text) returns timestamptz
language sql stable as $$
    select coalesce(j.kept_finished_at, j.finished_at) from evenkeel._finished j
    where j.queue = _last_died_at.queue and j.state = 'dead' order by j.finished_at desc limit 1
$$;
call evenkeel._pin_plans('evenkeel._last_died_at');
