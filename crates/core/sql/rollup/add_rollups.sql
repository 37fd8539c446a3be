-- Adds what a worker has counted to the current minute. Rows are locked in order, so that workers cannot deadlock.
create or replace function evenkeel._add_rollups(counts json) returns void
language sql as $$
    insert into evenkeel._rollup as r
    select c.queue, date_trunc('minute', statement_timestamp(), 'UTC'),
        sum(c.started), sum(c.succeeded), sum(c.failed), sum(c.waited_micros) / 1e6, max(c.longest_wait_micros) / 1e6
    from json_to_recordset(counts)
        c(queue text, started bigint, succeeded bigint, failed bigint, waited_micros numeric, longest_wait_micros numeric)
    group by c.queue order by c.queue
    on conflict (queue, minute) do update set
        started = r.started + excluded.started,
        succeeded = r.succeeded + excluded.succeeded,
        failed = r.failed + excluded.failed,
        waited_seconds = r.waited_seconds + excluded.waited_seconds,
        longest_wait_seconds = greatest(r.longest_wait_seconds, excluded.longest_wait_seconds)
$$;
