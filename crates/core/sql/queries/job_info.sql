-- The query behind JobInfo. Times are microseconds since 1970.
select json_build_object(
    'id', j.id, 'queue', j.queue, 'kind', j.kind, 'group', j.group_key, 'state', j.state,
    'priority', j.priority, 'attempt', j.attempt, 'payload', j.payload::text, 'output', j.output::text,
    'created_at', (extract(epoch from j.created_at) * 1e6)::bigint,
    'run_at', (extract(epoch from j.run_at) * 1e6)::bigint,
    'started_at', (extract(epoch from j.started_at) * 1e6)::bigint,
    'finished_at', (extract(epoch from j.finished_at) * 1e6)::bigint,
    'failures', array(
        select json_build_object(
            'attempt', f.attempt, 'error', f.error, 'failed_at', (extract(epoch from f.failed_at) * 1e6)::bigint)
        from evenkeel._failure f where f.job_id = j.id order by f.claim)
)::text
from evenkeel.jobs j where j.id = $1::bigint
