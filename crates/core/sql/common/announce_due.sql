-- Tells workers of a job that falls due soon, and in how many milliseconds.
create or replace function evenkeel._announce_due(queue text, run_at timestamptz) returns void
language sql as $$
    select pg_notify(evenkeel._channel(), concat_ws(
        E'\t', 'due', queue, greatest(ceil(date_part('epoch', run_at - clock_timestamp()) * 1000), 0)::int))
    where run_at < clock_timestamp() + interval '1 minute'
$$;
