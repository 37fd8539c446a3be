-- The four tables as one. No branch has a condition, so that an order by id merges their primary keys.
create or replace view evenkeel._job as
select 'scheduled' as stage, case when evenkeel._is_suspended(options) then 'suspended' else 'scheduled' end as state,
    null::evenkeel._final_state as final_state,
    id, queue, kind, group_key, priority, attempt, options, payload, created_at, nullif(run_at, evenkeel._never()) as run_at,
    null::timestamptz as started_at, null::timestamptz as finished_at, null::json as output,
    null::bigint as worker_id, null::int as attempts_allowed, false as cancelling
from evenkeel._scheduled
union all
select 'ready', 'ready', null, id, queue, kind, group_key, priority, attempt, options, payload, created_at, run_at,
    null, null, null, null, null, false
from evenkeel._ready
union all
select 'running', 'running', null, id, queue, kind, group_key, priority, attempt, options, payload, created_at, run_at,
    started_at, null, null, worker_id, attempts_allowed, cancelling
from evenkeel._running
union all
select 'finished', state::text, state, id, queue, kind, group_key, priority, attempt, options, payload, created_at, nullif(run_at, evenkeel._never()),
    started_at, coalesce(kept_finished_at, finished_at), output, null, null, false
from evenkeel._finished;
