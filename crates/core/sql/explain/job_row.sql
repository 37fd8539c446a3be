-- A job in whatever state. The orders leave the planner only the primary keys, as in _ready_row.
create or replace function evenkeel._job_row(job_id bigint)
returns table (
    state text, queue text, kind text, group_key text, options jsonb, attempt int, rescues int, run_at timestamptz, finished_at timestamptz
)
language sql stable as $$
    (select case when evenkeel._is_suspended(j.options) then 'suspended' else 'scheduled' end, j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null::timestamptz
        from evenkeel._scheduled j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'ready', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from evenkeel._ready j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'running', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from evenkeel._running j where j.id between job_id and job_id order by j.id limit 1)
    union all (select j.state::text, j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, coalesce(j.kept_finished_at, j.finished_at)
        from evenkeel._finished j where j.id between job_id and job_id order by j.id limit 1)
$$;
