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
call evenkeel._pin_plans('evenkeel._count_suspended');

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
call evenkeel._pin_plans('evenkeel._workflow_info');
