-- Adds what a worker has counted to the current minute, and its late starts to the minutes in which they fell due.
-- Rows are locked in order, so that workers cannot deadlock.
create or replace function evenkeel._add_rollups(counts json) returns void
language sql as $$
    with counted as (
        select * from json_to_recordset(counts)
            c(queue text, started bigint, succeeded bigint, failed bigint, waited_micros numeric, longest_wait_micros numeric, late_starts json)
    )
    insert into evenkeel._rollup as r (queue, minute, started, succeeded, failed, waited_seconds, longest_wait_seconds, backlog_change)
    select c.queue, date_trunc('minute', statement_timestamp() - make_interval(secs => c.seconds_ago), 'UTC'),
        sum(c.started), sum(c.succeeded), sum(c.failed), sum(c.waited_micros) / 1e6, max(c.longest_wait_micros) / 1e6, sum(c.backlog_change)
    from (
        select c.queue, 0 as seconds_ago, c.started, c.succeeded, c.failed, c.waited_micros, c.longest_wait_micros, 0 as backlog_change from counted c
        union all
        select c.queue, change.seconds_ago, 0, 0, 0, 0, 0, change.jobs
        from counted c, json_each_text(c.late_starts) late(waited, jobs),
            lateral (values (late.waited::int, late.jobs::bigint), (0, -late.jobs::bigint)) change(seconds_ago, jobs)
    ) c
    group by 1, 2 order by 1, 2
    on conflict (queue, minute) do update set
        started = r.started + excluded.started,
        succeeded = r.succeeded + excluded.succeeded,
        failed = r.failed + excluded.failed,
        waited_seconds = r.waited_seconds + excluded.waited_seconds,
        longest_wait_seconds = greatest(r.longest_wait_seconds, excluded.longest_wait_seconds),
        backlog_change = r.backlog_change + excluded.backlog_change
$$;
