-- Why a job is not running: every reason that holds, the most decisive first, each with its figures. There are no rows
-- if there is no such job. Being stable, this sees one snapshot, and so cannot miss a job that moves between tables.
create or replace function evenkeel.explain(id bigint) returns table (reason text, details jsonb)
language plpgsql stable set timezone = 'UTC' as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    job record;
begin
    select * into job from evenkeel._job_row(id);
    if not found then
        return;
    elsif job.finished_at is not null then
        return query select 'finished', jsonb_build_object('state', job.state, 'at', job.finished_at);
    elsif job.state = 'running' then
        return query
        select 'running', jsonb_build_object(
            'since', r.started_at, 'worker', w.name, 'lease_expires_at', coalesce(r.expires_at, w.expires_at),
            'is_lapsed', coalesce(r.expires_at <= now, not evenkeel._holds_lease(w, now), true), 'is_stopping', r.cancelling)
        from evenkeel._running r left join evenkeel._worker w on w.id = r.worker_id where r.id = id;
    else
        return query select * from evenkeel._wait_reasons(id, job.options -> 'waits') union all select * from evenkeel._hindrances(
            id, evenkeel._queue_row(job.queue), job.kind, job.group_key, job.options,
            case when job.state = 'scheduled' then job.run_at end, now);
        if not found then
            return query
            with serving as materialized (
                select w.id, w.slots from evenkeel._worker w
                where evenkeel._stream(job.queue, job.kind) = any(w.streams) and evenkeel._holds_lease(w, now)
            )
            select 'awaiting_slot', jsonb_build_object('workers', count(*), 'slots', sum(w.slots), 'running', (
                select count(*) from evenkeel._running r where r.era is not null and r.worker_id = any(array(select w.id from serving w))))
            from serving w;
        end if;
        return query
        select 'in_line', jsonb_build_object('ahead', least(ahead.jobs, 1000), 'is_exact', ahead.jobs <= 1000)
        from evenkeel._count_ahead(id) ahead(jobs) where ahead.jobs > 0 and not exists (
            select from evenkeel._is_next(id, job.queue, job.group_key, job.options) n where not n.is_next);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel.explain');
