-- What JobInfo holds of each of these jobs that exists, in their order. Times are microseconds since 1970.
create or replace function evenkeel._job_infos(job_ids bigint[]) returns json
language plpgsql stable as $$
begin
    return array_to_json(array(
        select json_build_object(
            'id', j.id, 'queue', j.queue, 'kind', j.kind, 'group', j.group_key, 'sequence', j.sequence_key,
            'state', j.state, 'priority', j.priority, 'attempt', j.attempt, 'max_attempts', j.max_attempts,
            'worker', j.worker, 'stopping', j.is_stopping, 'uses', coalesce(j.uses, '[]'),
            'payload', j.payload::text, 'output', j.output::text, 'output_error', j.output_error,
            'progress', j.progress::text, 'parent', j.parent_id, 'snoozes', j.snoozes, 'unique_key', j.unique_key,
            'deadline', (extract(epoch from j.deadline) * 1e6)::bigint, 'timeout', (extract(epoch from j.timeout) * 1e6)::bigint,
            'created_at', (extract(epoch from j.created_at) * 1e6)::bigint,
            'run_at', (extract(epoch from coalesce(j.run_at, j.created_at)) * 1e6)::bigint,
            'started_at', (extract(epoch from j.started_at) * 1e6)::bigint,
            'finished_at', (extract(epoch from j.finished_at) * 1e6)::bigint,
            'failures', array(
                select json_build_object(
                    'attempt', f.attempt, 'error', f.error, 'failed_at', (extract(epoch from f.failed_at) * 1e6)::bigint)
                from evenkeel._failed_attempt f where f.job_id = j.id order by f.claim))
        from unnest(job_ids) named(id), lateral (
            select * from evenkeel.jobs j where j.id between named.id and named.id order by j.id limit 1
        ) j));
end $$;
call evenkeel._pin_plans('evenkeel._job_infos');
