-- Stores the figures behind workers' gauges and the dashboard's charts.

-- The figures of these queues or resources for a worker's gauges, in their order, with null for one that another worker is counting.
-- Counting one takes up to a tenth of a second, so workers share the result: each is counted at most once in five seconds.
create or replace function evenkeel._read_gauge_figures(queues text[]) returns json[]
language plpgsql as $$
#variable_conflict use_variable
declare
    -- Queues share locks, since the server has room for only so many.
    locks constant int := 64;
    counted json[] := array(
        select (
            select c.figures from evenkeel._census c
            where c.queue = q.name and c.taken_at between clock_timestamp() - interval '5 seconds' and clock_timestamp())
        from unnest(queues) q(name));
    -- The place of each that this call must count.
    due jsonb := (
        select jsonb_object_agg(q.name, q.place) from unnest(queues, counted) with ordinality q(name, figures, place)
        where case when q.figures is null then
            pg_try_advisory_xact_lock('evenkeel._census'::regclass::oid::int, (evenkeel._queue_row(q.name)).id % locks) end);
    fresh record;
begin
    for fresh in
        select q.name, to_json(q) as figures from evenkeel.queues q
        where due ? q.name and exists (select from jsonb_object_keys(due) d(name) where not starts_with(d.name, chr(1)))
        union all
        select d.name, to_json(r) from jsonb_object_keys(due) d(name),
            lateral (select substr(d.name, 2) as name, * from evenkeel._resource_info(substr(d.name, 2))) r
        where starts_with(d.name, chr(1))
    loop
        counted[(due -> fresh.name)::int] := fresh.figures;
        insert into evenkeel._census values (fresh.name, clock_timestamp(), fresh.figures)
        on conflict on constraint _census_pkey do update set taken_at = excluded.taken_at, figures = excluded.figures;
    end loop;
    return counted;
end $$;

-- The keys of the groups that have waited longest. It goes by the next job in each lane of the first 2,000 groups,
-- and by the 10,000 ready jobs with the lowest ids, so it can miss one.
create or replace function evenkeel._longest_waiting(streams evenkeel._queue_streams, most int) returns text[]
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return array(
        select j.group_key
        from (
            select j.group_key, j.run_at
            from unnest(streams.every) s(stream), evenkeel._list_ready_groups(array[s.stream], chr(1), 2000) swept, lateral (
                select j.group_key, j.run_at from evenkeel._ready j where j.ctid = any(swept.heads) offset 0
            ) j
            union all
            select * from evenkeel._oldest_ready_jobs(streams.queue_name, 10000) j where j.group_key <> ''
        ) j
        group by j.group_key order by min(j.run_at), j.group_key limit most);
end $$;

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

-- Deletes a batch of the rollups that are older than a week, and returns how many.
create or replace function evenkeel._purge_rollups(batch int) returns int
language plpgsql as $$
declare
    purged int;
begin
    delete from evenkeel._rollup r
    where r.ctid = any(array(
        select aged.ctid from evenkeel._rollup aged where aged.minute < statement_timestamp() - interval '168 hours'
        order by aged.minute limit batch for update skip locked));
    get diagnostics purged = row_count;
    return purged;
end $$;
