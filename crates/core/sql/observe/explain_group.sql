-- Says why a group's jobs are not running.

-- Why a group's jobs in a queue do not run, from one snapshot: the reasons of its next job, and whether its jobs are failing.
-- There are no rows if it has no job that waits.
create or replace function evenkeel.explain_group(queue text, group_key text) returns table (job_id bigint, reason text, details jsonb)
language sql stable as $$
    select * from evenkeel._explain_group(queue collate "default", group_key collate "default")
$$;

create or replace function evenkeel._explain_group(queue text, group_key text) returns table (job_id bigint, reason text, details jsonb)
language plpgsql stable strict set timezone = 'UTC' as $$
#variable_conflict use_variable
declare
    q evenkeel._queue := evenkeel._queue_row(queue);
    streams evenkeel._queue_streams := evenkeel._streams_in_use(q.name);
    later record;
    standing record;
    ready int;
begin
    select count(*), (array_agg(j.id order by s.stream = any(streams.open) desc, j.priority desc, j.id))[1] into ready, job_id
    from unnest(streams.every) s(stream), lateral (
        select j.id, j.priority from evenkeel._ready j
        where j.lane between evenkeel._lane(s.stream, group_key) and evenkeel._past_lane(s.stream, group_key)
        order by j.lane, j.priority desc, j.id limit 1000
    ) j;
    select (array_agg(j.id order by j.run_at, j.id))[1] as first, count(*) filter (where j.is_failing) as failing,
        (array_agg(j.id order by j.run_at, j.id) filter (where j.is_failing))[1] as first_failing, min(j.run_at) filter (where j.is_failing) as retry_at,
        count(*) <= 1000 as is_exact
    into later from evenkeel._scheduled_in(q.name, group_key, 1001) j;
    job_id := coalesce(job_id, later.first_failing, later.first);

    return query
    select job_id, 'group_failing', jsonb_build_object(
        'jobs', least(later.failing, 1000), 'is_exact', later.is_exact, 'job', later.first_failing, 'until', later.retry_at, 'error', coalesce(
            (select f.error from evenkeel._failed_attempt f where f.job_id = later.first_failing order by f.claim desc limit 1), ''))
    where later.failing > 0;

    select * into standing from evenkeel._read_group_room(q, group_key, clock_timestamp());
    for reason, details in select e.reason, e.details from evenkeel.explain(job_id) e loop
        -- Between a short job's end and the next claim there is room, which does not make the limit any less the cause.
        if reason = 'awaiting_slot' and ready > standing.room and evenkeel._recent_peak(q, group_key) >= standing.concurrency then
            reason := 'group_at_limit';
            details := evenkeel._limit_details(q.id, (select m.tier from evenkeel._tier_member m where m.group_key = group_key), group_key, standing.running);
        end if;
        continue when reason = 'not_due' and job_id = later.first_failing;
        return next;
    end loop;
end $$;

-- The most jobs that a group had running as one of its latest successes ended, within the last second.
create or replace function evenkeel._recent_peak(q evenkeel._queue, group_key text) returns bigint
language sql stable as $$
    with runs as materialized (
        select j.started_at, j.finished_at from (
            select j.started_at, j.finished_at, j.group_key from evenkeel._finished j
            where j.queue = q.name and j.state = 'succeeded' and j.finished_at > statement_timestamp() - interval '1 second'
            order by j.finished_at desc limit 10000
        ) j where j.group_key = $2
        union all
        select r.started_at, 'infinity' from evenkeel._running r where r.group_key = $2 and r.queue_id = q.id and r.era is not null
    )
    select max((select count(*) from runs r where r.started_at < latest.finished_at and r.finished_at >= latest.finished_at))
    from (select r.finished_at from runs r where isfinite(r.finished_at) order by r.finished_at desc limit 10) latest
$$;
