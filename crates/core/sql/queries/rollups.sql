-- The rollups of queue $1 in $3 steps of $2 seconds, oldest first. The last step is under way.
--
-- Nobody counts enqueues. A job that has started says how long it waited, and one that has not is still there to be read, so
-- the backlog of any time follows from the two, also for a time in which no worker was up.
with span as (
    select floor(extract(epoch from statement_timestamp()))::bigint / $2::bigint - $3::int + 1 as first_step
), ready as materialized (
    select j.run_at from evenkeel._streams_in_use($1) streams, unnest(streams.every) s(stream), lateral (
        select j.run_at from evenkeel._ready j where j.lane between s.stream and evenkeel._past_stream(s.stream) order by j.lane limit 10001
    ) j
    limit 10001
), waiting as (
    select greatest(floor(date_part('epoch', j.run_at))::bigint / $2::bigint, span.first_step - 1) as step,
        count(*) as jobs, min(j.run_at) as due_at
    from ready j, span group by 1
), counted as (
    select floor(date_part('epoch', r.minute))::bigint / $2::bigint as step,
        sum(r.started) as started, sum(r.succeeded) as succeeded, sum(r.failed) as failed, sum(r.backlog_change) as backlog_change,
        sum(r.waited_seconds) as waited_seconds, max(r.longest_wait_seconds) as longest_wait_seconds,
        min(date_part('epoch', r.minute) + 60 - r.longest_wait_seconds) as first_due
    from evenkeel._rollup r where r.queue = $1 and r.minute >= (select to_timestamp(span.first_step * $2::bigint) from span) group by 1
)
select json_agg(step order by step.starts_at)::text from (
    select s.step * $2::bigint as starts_at, coalesce(c.succeeded, 0) as succeeded, coalesce(c.failed, 0) as failed,
        greatest(coalesce(c.started + c.backlog_change, 0) + coalesce(w.jobs, 0), 0) as arrived,
        greatest(coalesce(sum(w.jobs) over so_far, 0) - coalesce(sum(c.backlog_change) over later, 0), 0) as backlog,
        (select count(*) <= 10000 from ready) as is_exact,
        coalesce(c.waited_seconds / nullif(c.started, 0), 0) as mean_wait_seconds,
        greatest(c.longest_wait_seconds, 0, least((s.step + 1) * $2::bigint, date_part('epoch', statement_timestamp()))
            - least(date_part('epoch', min(w.due_at) over so_far), min(c.first_due) over later)) as longest_wait_seconds
    from span, generate_series(span.first_step - 1, span.first_step + $3::int - 1) s(step)
    left join counted c on c.step = s.step left join waiting w on w.step = s.step
    window so_far as (order by s.step), later as (order by s.step rows between 1 following and unbounded following)
    order by s.step offset 1
) step
