-- Describes jobs and their workflows for a client.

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

-- Adds these jobs, in their order, to a page that has so many bytes. `last_id` is set if the page is then full.
create or replace function evenkeel._job_page(job_ids bigint[], inout bytes bigint, out jobs json, out last_id bigint)
language plpgsql stable as $$
declare
    job_id bigint;
    info text;
    infos text[] := '{}';
begin
    foreach job_id in array job_ids loop
        info := evenkeel._job_infos(array[job_id]) -> 0;
        infos := infos || info;
        bytes := bytes + octet_length(info);
        if bytes >= evenkeel._batch_bytes() then
            last_id := job_id;
            exit;
        end if;
    end loop;
    jobs := '[' || array_to_string(infos, ',') || ']';
end $$;

-- What a suspended job waits for, as `explain` gives it.
create or replace function evenkeel._wait_reasons(job_id bigint, waits jsonb) returns table (reason text, details jsonb)
language sql stable as $$
    select case s.kind when 'sleep' then 'sleeping' when 'after' then 'awaiting_prerequisites' else 'awaiting_' || s.kind end,
        case when s.kind in ('sleep', 'signal') then jsonb_build_object('name', s.name, 'until', s.until) else jsonb_build_object(
            'name', nullif(s.name, ''), 'total', s.edges, 'unfinished', (select count(*) from evenkeel._open_edges($1, s.name, s.edges)),
            'jobs', array(select e.target_id from evenkeel._open_edges($1, s.name, 20) e order by 1))
        end
    from (select jsonb_array_elements_text(waits) limit 20) w(name), evenkeel._step_named($1, w.name) s
$$;

-- A queue's suspended jobs, up to `most`.
create or replace function evenkeel._count_suspended(queue text, most int default 10000) returns bigint
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (select count(*) from (
        select from evenkeel._scheduled j where j.queue = queue and j.run_at >= evenkeel._never() order by j.run_at limit most) j);
end $$;

-- What workflow/info.rs holds of a job. Of its children that have not succeeded, at most `cap` are looked up.
create or replace function evenkeel._workflow_info(job_id bigint) returns json
language plpgsql stable set timezone = 'UTC' as $$
#variable_conflict use_variable
declare
    cap constant int := 10000;
    counted record;
begin
    select count(distinct c.id) filter (where c.state = 'succeeded') as succeeded, array_agg(distinct c.id) filter (where c.state <> 'succeeded') as others
    into counted from evenkeel._children_of(job_id) c;
    return json_build_object(
        'steps', array(
            select json_build_object(
                'name', s.name, 'kind', s.kind, 'began_at', s.began_at, 'ended_at', s.ended_at, 'until', s.until, 'jobs', s.jobs,
                'timed_out', s.has_timed_out, 'preview', case when length(s.value::text) > 200 then left(s.value::text, 200) || '…' else s.value::text end)
            from evenkeel.steps s where s.job_id = job_id order by s.began_at, s.name),
        'succeeded', counted.succeeded,
        'others', (
            select coalesce(json_object_agg(j.state, j.jobs), '{}') from (
                select j.state, count(*) as jobs from unnest(counted.others[:cap]) c(id), evenkeel._job_row(c.id) j group by j.state
            ) j),
        'is_exact', coalesce(cardinality(counted.others), 0) <= cap);
end $$;
