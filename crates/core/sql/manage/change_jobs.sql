-- Locks one job, or a batch of those that match a filter, and applies an operator's action to them.

-- Applies an action to one job. Returns the state that it was in, or null if there is no such job, and whether
-- that changed it. This may wait for the job's row, because it holds no other.
create or replace function evenkeel._change_one(action text, job_id bigint, edit jsonb default null, out state text, out changed boolean)
language plpgsql as $$
declare
    stage text;
begin
    changed := false;
    -- A job that moves on is gone from its table by the time that the lock is granted. The next read sees where it went.
    loop
        select j.state, j.stage into state, stage from evenkeel._job j where j.id between job_id and job_id order by j.id limit 1;
        -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
        if not found or (state = 'running' and action in ('retry', 'run_now', 'edit')) then
            return;
        end if;
        case stage
            when 'scheduled' then
                perform from evenkeel._scheduled j where j.id = any(array[job_id]) for update;
            when 'ready' then
                perform from evenkeel._ready j where j.ctid = (select r.place from evenkeel._ready_row(job_id) r) for update;
            when 'running' then
                perform from evenkeel._running j where j.id = any(array[job_id]) for no key update;
            else
                perform from evenkeel._finished j where j.id = any(array[job_id]) for update;
        end case;
        exit when found;
    end loop;
    changed := evenkeel._apply_action(action, array[job_id], edit) <> '{}';
    if action = 'edit' and not changed and stage in ('scheduled', 'ready') then
        perform evenkeel._raise_fault('edit a job', case
            when edit ?| '{run_at,delay_seconds}' and state in (select s.state from evenkeel._states() s where not s.has_run_at)
                then format('it is %s, so what it waits for decides its time', state)
            else 'its sequence changes queue whole, and another of its jobs is running or locked. Try again, or pause its group first' end);
    end if;
end $$;

-- Applies an action to the next batch of jobs that match, as _find_jobs sees them. `stopping` counts those of the
-- changed ones that still run. `missed` names the jobs that were locked or on the move, for the caller to try again.
create or replace function evenkeel._change_batch(
    action text, filter evenkeel._filter, low bigint, high bigint, newest_first boolean, batch int, edit jsonb default null,
    out matched int, out changed int, out stopping int, out missed bigint[], out reached bigint
)
language plpgsql as $$
declare
    matched_ids bigint[];
    fitting_ids bigint[];
    rechecked record;
    changed_ids bigint[];
begin
    select evenkeel._filter_changeable(action, f.ids), f.reached into matched_ids, reached
    from evenkeel._find_jobs(filter, low, high, newest_first, batch) f;
    fitting_ids := evenkeel._first_batch(matched_ids);
    matched := cardinality(fitting_ids);
    if fitting_ids <> matched_ids then
        reached := fitting_ids[matched];
    end if;

    filter.ids := evenkeel._try_lock_jobs(fitting_ids);
    missed := array(select unnest(fitting_ids) except select unnest(filter.ids));
    -- A job may have changed before it was locked: a dead one that was just retried must not be deleted as dead.
    rechecked := evenkeel._find_jobs(filter, low, high, newest_first, batch);
    -- One that has grown meanwhile may have pushed others out of the batch.
    missed := missed || array(
        select held.id from unnest(filter.ids) held(id)
        where case when newest_first then held.id < rechecked.reached else held.id > rechecked.reached end);
    changed_ids := evenkeel._apply_action(action, rechecked.ids, edit);
    -- A job of their sequence was in the way.
    missed := missed || array(select unnest(rechecked.ids) where edit ? 'queue' except select unnest(changed_ids));
    changed := cardinality(changed_ids);
    stopping := (select count(*) from evenkeel._running r where r.id = any(changed_ids));
end $$;

-- These jobs, in their order, less those that the action would not change although their state allows it.
-- A cancel changes neither a job that has been told to stop, nor a finished one unless it holds up its sequence.
create or replace function evenkeel._filter_changeable(action text, job_ids bigint[]) returns bigint[]
language plpgsql stable as $$
begin
    if action <> 'cancel' then
        return job_ids;
    end if;
    return array(
        select named.id from unnest(job_ids) named(id)
        where named.id not in (
            select r.id from evenkeel._running r where r.id = any(job_ids) and r.cancelling
            union all
            select j.id from evenkeel._finished j
            where j.id = any(job_ids) and (j.options -> 'sequence_key' is null
                or (select * from evenkeel._holds_sequence(j.queue, j.group_key, j.options, j.id)) is null)));
end $$;

-- Applies an action to jobs whose rows the caller has locked, and returns the ids of those that it changed.
create or replace function evenkeel._apply_action(action text, job_ids bigint[], edit jsonb default null) returns bigint[]
language plpgsql as $$
declare
    began_at timestamptz := clock_timestamp();
    changed bigint[];
begin
    perform evenkeel._commit_durably();
    case action
        when 'cancel' then changed := evenkeel._cancel_jobs(job_ids);
        when 'retry' then changed := evenkeel._retry_jobs(job_ids);
        when 'run_now' then changed := evenkeel._run_now(job_ids);
        when 'edit' then changed := evenkeel._edit_jobs(job_ids, edit);
        when 'delete' then changed := evenkeel._delete_jobs(job_ids);
    end case;
    perform evenkeel._run_own_errands(began_at);
    return changed;
end $$;

-- Locks those of these jobs that nobody else has locked, so that they stay in their tables, and returns their ids.
-- It never waits, and so cannot deadlock with a completion or a rescue, which lock in orders of their own.
create or replace function evenkeel._try_lock_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    return array(select j.id from evenkeel._scheduled j where j.id = any(job_ids) order by j.id for update skip locked)
        || array(
            select j.id from evenkeel._ready j
            where j.ctid = any(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r))
            for update skip locked)
        || array(select j.id from evenkeel._running j where j.id = any(job_ids) order by j.id for no key update skip locked)
        || array(select j.id from evenkeel._finished j where j.id = any(job_ids) order by j.id for update skip locked);
end $$;
