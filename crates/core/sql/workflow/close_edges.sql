-- Tells the jobs that wait for another job how it has ended.
--
-- An edge leads from a job's wait to one job that it waits for, its target. It takes a copy of how the target ended, so that nothing that
-- becomes of the target afterwards changes what the waiting job is told.
--
-- A success closes edges only if the job has the option `parent` or `awaited`, so that other jobs pay nothing. An edge to a job that already
-- exists comes with an errand to watch it. That runs after the edge has committed, and either adds the option or finds the job finished.

-- Up to `most` of a wait's open edges. Jobs tend to end in order, so the last are read first, and no closed ones are passed.
create or replace function evenkeel._open_edges(job_id bigint, step text, most int) returns table (target_id bigint)
language sql stable as $$
    select e.target_id from evenkeel._edge e where e.job_id = $1 and e.step = $2 and e.state = 'open' order by e.place desc limit most
$$;

-- Closes the edges to these jobs, each of which has finished or is being deleted, and wakes whoever then waits no more.
create or replace function evenkeel._close_edges(target_ids bigint[]) returns void
language plpgsql as $$
declare
    waiters bigint[];
    doomed bigint[];
begin
    with closed as (
        update evenkeel._edge e set ended_at = clock_timestamp(), (state, output, error) = (
            select case when j.id is null or (j.options ? 'deleted' and j.state <> 'succeeded') then 'deleted' else j.state::text end::evenkeel._edge_state,
                case when e.step <> '' then j.output end,
                left(case j.state
                    when 'dead' then (select f.error from evenkeel._failed_attempt f where f.job_id = j.id order by f.claim desc limit 1)
                    when 'succeeded' then j.options ->> 'output_error'
                end, 300)
            from (select) one left join lateral (
                select * from evenkeel._finished j where j.id between e.target_id and e.target_id order by j.id limit 1
            ) j on true)
        where e.target_id = any(target_ids) and e.ended_at is null
        returning e.job_id, e.is_required and e.state <> 'succeeded' as is_fatal
    )
    select array_agg(distinct e.job_id), array_agg(distinct e.job_id) filter (where e.is_fatal) into waiters, doomed from closed e;
    if waiters is not null then
        perform evenkeel._wake_jobs_or_add_errands(waiters), evenkeel._add_errands('wake', doomed);
    end if;
end $$;

-- The same for those of these jobs that have finished, unless they are about to be retried with their parent.
create or replace function evenkeel._close_edges_of_finished(job_ids bigint[]) returns void
language plpgsql as $$
begin
    perform evenkeel._close_edges(array(
        select j.id from evenkeel._finished j
        where j.id = any(job_ids) and case when j.state = 'succeeded' then true else not evenkeel._awaits_retry(j.id) end));
end $$;

-- Has the ends of these jobs close the edges to them. The caller has locked their rows.
create or replace function evenkeel._mark_awaited(job_ids bigint[]) returns void
language plpgsql as $$
declare
    mark constant jsonb := '{"awaited": true}';
begin
    update evenkeel._scheduled j set options = coalesce(j.options, '{}') || mark where j.id = any(job_ids) and j.options -> 'awaited' is null;
    update evenkeel._running j set options = coalesce(j.options, '{}') || mark where j.id = any(job_ids) and j.options -> 'awaited' is null;
    update evenkeel._ready j set options = coalesce(j.options, '{}') || mark
    where j.ctid = any(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r)) and j.options -> 'awaited' is null;
end $$;
