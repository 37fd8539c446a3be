-- Cancels jobs, retries those that are dead or cancelled, and makes scheduled ones due now.

-- Returns 'cancelled', 'stopping' for a job whose handler is told to stop, 'finished' or 'not_found'.
create or replace function evenkeel.cancel(id bigint) returns text
language plpgsql as $$
begin
    perform evenkeel._raise_fault('cancel a job', case when id is null then 'the id is null' end);
    return (
        select case when c.state is null then 'not_found' when c.state = 'running' then 'stopping' when c.changed then 'cancelled' else 'finished' end
        from evenkeel._change_one('cancel', id) c);
end $$;

-- Returns whether the job was dead or cancelled, and so is ready again.
create or replace function evenkeel.retry(id bigint) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('retry a job', case when id is null then 'the id is null' end);
    return (evenkeel._change_one('retry', id)).changed;
end $$;

-- Cancels those of these jobs that wait, asks those that run to stop, and returns the ids of those it changed.
-- A dead job that holds up its sequence is cancelled too, which lets the rest go on. The caller has locked their rows.
create or replace function evenkeel._cancel_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    stopping bigint[];
    holding bigint[];
begin
    with asked as (
        update evenkeel._running r set cancelling = true where r.id = any(job_ids) and not r.cancelling returning r.id
    )
    select array_agg(asked.id) into stopping from asked;
    if stopping is not null then
        perform evenkeel._notify('poll');
    end if;

    with given_up as (
        update evenkeel._finished j set state = 'cancelled'
        where j.id = any(job_ids) and j.options ? 'sequence_key'
            and (select * from evenkeel._holds_sequence(j.queue, j.group_key, j.options, j.id))
        returning j.id
    )
    select array_agg(given_up.id) into holding from given_up;
    if holding is not null then
        perform evenkeel._leave_sequences(holding, by_operator => true);
    end if;
    return stopping || holding || evenkeel._end_waiting(job_ids, 'cancelled', null);
end $$;

-- Makes those of these jobs that are dead or cancelled ready again, with all their attempts and no deadline, and returns their ids.
-- In a sequence, each takes the place that its id gives it. One whose prerequisites had not let it start waits for them again.
-- The caller has locked their rows.
create or replace function evenkeel._retry_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    retried record;
    behind bigint[];
begin
    select array_agg(j.id) as ids, array_agg(j.queue) as queues, array_agg(j.group_key) as group_keys, array_agg(j.options) as options
    into retried from evenkeel._finished j where j.id = any(job_ids) and j.state <> 'succeeded';
    if retried.ids is null then
        return '{}';
    end if;
    behind := array(
        select j.id
        from unnest(retried.ids, evenkeel._join_sequences(retried.ids, retried.queues, retried.group_keys, retried.options)) j(id, behind)
        where j.behind);
    -- Their ends may have left these behind.
    delete from evenkeel._deadline d where d.job_id = any(retried.ids);
    perform evenkeel._release_keys(retried.ids);

    with revived as (
        delete from evenkeel._finished j where j.id = any(retried.ids) returning j.*, j.options @> '{"waits": [""]}' as awaits_prerequisites
    ), suspended as (
        insert into evenkeel._scheduled (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, evenkeel._never(), j.options - 'deadline', j.priority, j.queue, j.kind, j.group_key, j.payload
        from revived j where j.awaits_prerequisites
    )
    insert into evenkeel._ready (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.id = any(behind), j.options),
        j.id, j.created_at, now, nullif(j.options - '{deadline,waits}'::text[], '{}'), j.priority, j.queue, j.kind, j.group_key, j.payload
    from revived j where j.awaits_prerequisites is not true;
    perform evenkeel._retry_trees(retried.ids);

    perform evenkeel._announce(q.name) from (select distinct unnest(retried.queues)) q(name);
    return retried.ids;
end $$;

-- Makes those of these jobs that are scheduled due, for _promote_due_jobs to move, and returns their ids.
-- The caller has locked their rows.
create or replace function evenkeel._run_now(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    due bigint[];
    queues text[];
begin
    with hastened as (
        update evenkeel._scheduled j set run_at = least(j.run_at, now)
        where j.id = any(job_ids) and not evenkeel._is_suspended(j.options) returning j.id, j.queue
    )
    select coalesce(array_agg(j.id), '{}'), array_agg(distinct j.queue) into due, queues from hastened j;

    perform evenkeel._announce_due(q.name, now) from unnest(queues) q(name);
    return due;
end $$;
