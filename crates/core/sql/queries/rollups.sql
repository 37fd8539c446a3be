-- The rollups of queue $1 in $3 steps of $2 seconds, oldest first. The last step is under way.
select json_agg(step order by step.starts_at)::text
from (select floor(extract(epoch from statement_timestamp()))::bigint / $2::bigint) latest(n),
    generate_series(latest.n - $3::int + 1, latest.n) steps(n),
    lateral (
        select steps.n * $2::bigint as starts_at,
            coalesce(sum(r.succeeded), 0) as succeeded,
            coalesce(sum(r.failed), 0) as failed,
            coalesce(sum(r.waited_seconds) / nullif(sum(r.started), 0), 0) as mean_wait_seconds,
            coalesce(max(r.longest_wait_seconds), 0) as longest_wait_seconds
        from evenkeel._rollup r
        where r.queue = $1
            and r.minute >= to_timestamp(steps.n * $2::bigint) and r.minute < to_timestamp((steps.n + 1) * $2::bigint)
    ) step
