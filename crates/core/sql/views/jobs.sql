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
