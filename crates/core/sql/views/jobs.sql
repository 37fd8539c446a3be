-- The views of jobs, their failures and their steps.

-- The four tables as one. No branch has a condition, so that an order by id merges their primary keys.
create or replace view evenkeel._job as
select 'scheduled' as stage, evenkeel._scheduled_state(options) as state,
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

-- Every job, in whatever state. A query pays for a subquery only if it reads that column.
create or replace view evenkeel.jobs as
select j.id, j.queue, j.kind, nullif(j.group_key, '') as group_key, j.state, j.priority, j.attempt,
    -- Not _payload_of, which would need rights on that table of a role that was granted only this view.
    coalesce(j.payload, (select p.payload from evenkeel._payload p where p.job_id = j.id and p.created_at = j.created_at)) as payload,
    j.output, j.created_at, j.run_at, j.started_at, j.finished_at,
    coalesce(j.attempts_allowed, (j.options -> 'max_attempts')::int, (
        select k.max_attempts from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind
    )) as max_attempts,
    j.options ->> 'sequence_key' as sequence_key,
    (select w.name from evenkeel._worker w where w.id = j.worker_id) as worker,
    j.cancelling as is_stopping,
    (select p.progress from evenkeel._progress p where p.job_id = j.id) as progress,
    j.options ->> 'output_error' as output_error,
    evenkeel._idempotency_key(j.id, j.created_at) as idempotency_key,
    j.options -> 'uses' as uses,
    (j.options -> 'parent')::bigint as parent_id,
    coalesce((j.options -> 'snoozes')::bigint, 0) as snoozes,
    (j.options ->> 'deadline')::timestamptz as deadline,
    evenkeel._from_ms(j.options -> 'timeout_ms') as timeout,
    j.options ->> 'unique_key' as unique_key
from evenkeel._job j;

-- The rows of _failure, each with its error wherever that is stored.
create or replace view evenkeel._failed_attempt as
select f.job_id, f.claim, f.attempt, f.failed_at,
    coalesce(f.error, (select e.error from evenkeel._error e where e.hash = f.error_hash limit 1)) as error
from evenkeel._failure f;

-- The error of every failed attempt, for as long as its job is kept.
create or replace view evenkeel.failures as
select job_id, attempt, failed_at, error from evenkeel._failed_attempt;

-- Every step and wait, for as long as its job is kept. That of a job's prerequisites has no name.
create or replace view evenkeel.steps as
select s.job_id, nullif(s.name, '') as name, s.kind, s.began_at, s.ended_at, s.until, coalesce(s.value, g.value) as value,
    g.name is not null and g.value is null as has_timed_out, s.edges as jobs
from evenkeel._step s left join evenkeel._signal g on s.kind = 'signal' and g.job_id = s.job_id and g.name = s.name;
