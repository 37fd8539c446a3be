-- Every job, in whatever state.
create or replace view evenkeel.jobs as
select id, queue, kind, nullif(group_key, '') as group_key, state, priority, attempt, payload, output,
    created_at, run_at, started_at, finished_at
from (
    select id, queue, kind, group_key, 'scheduled' as state, priority, attempt, payload, null::json as output,
        created_at, run_at, null::timestamptz as started_at, null::timestamptz as finished_at
    from evenkeel._scheduled
    union all
    select id, queue, kind, group_key, 'ready', priority, attempt, payload, null, created_at, run_at, null, null
    from evenkeel._ready
    union all
    select id, queue, kind, group_key, 'running', priority, attempt, payload, null, created_at, run_at, started_at, null
    from evenkeel._running
    union all
    select id, queue, kind, group_key, state::text, priority, attempt, payload, output, created_at, run_at, started_at, finished_at
    from evenkeel._finished
) job;
