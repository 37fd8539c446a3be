-- Suspends a job whose handler only waits, and wakes it when a wait is over.
--
-- Sleeps, signals, children and prerequisites are one mechanism. Each is a *wait*: a row of _step that is over or not.
--
--   store_steps.sql        a handler stores steps, begins waits and reads them back
--   suspend_and_wake.sql   a job is suspended on the waits that its handler is at, and woken once one of them is over
--   close_edges.sql        a wait for other jobs has an edge to each, which that job's end closes
--   signal.sql             a wait for a signal is over once the signal, or its timeout, is stored
--   run_errands.sql        what must be done to a job later, or as soon as nobody holds it
--   await_prerequisites.sql, add_children.sql, change_trees.sql, retain_awaited.sql
--
-- A suspended job is a row of _scheduled that is never due, and whose option `waits` names its waits.
--
-- No wake-up is lost, because whoever ends a wait then looks at the job's waits while it holds the job's row, or leaves an errand
-- to do so after the commit. A suspension looks too, holding the same job. Of any two of these, the later sees the earlier's commit.
-- None is doubled, because waking moves that row.

-- Later than any time that a job can be given.
create or replace function evenkeel._never() returns timestamptz
language sql immutable as $$
    select timestamptz '10000-01-01 00:00+00'
$$;

-- Whether a row of _scheduled with these options is suspended.
create or replace function evenkeel._is_suspended(options jsonb) returns boolean
language sql immutable as $$
    select options -> 'waits' -> 0 is not null
$$;

-- A job's step or wait of this name. That of its prerequisites has the name ''.
create or replace function evenkeel._step_named(job_id bigint, name text) returns setof evenkeel._step
language sql stable as $$
    select * from evenkeel._step s where s.job_id = $1 and s.name = $2 limit 1
$$;

create or replace function evenkeel._is_over(wait evenkeel._step, now timestamptz) returns boolean
language plpgsql stable as $$
begin
    case wait.kind
        when 'step' then
            return true;
        when 'sleep' then
            return wait.ended_at is not null or wait.until <= now;
        when 'signal' then
            return exists (select from evenkeel._signal s where s.job_id = wait.job_id and s.name = wait.name);
        else
            return (select true from evenkeel._open_edges(wait.job_id, wait.name, 1)) is null
                and (wait.kind = 'children' or (select true from evenkeel._failed_prerequisite(wait.job_id)) is null);
    end case;
end $$;

-- Wakes those of these jobs that are suspended on a wait that is over, and returns their ids. The caller has locked their rows.
create or replace function evenkeel._wake_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    woken bigint[];
    due bigint[];
begin
    -- A wait that a failover has lost counts as over, so that the handler begins it again.
    woken := array(
        select j.id from evenkeel._scheduled j
        where j.id = any(job_ids) and (
            select true from jsonb_array_elements_text(j.options -> 'waits') w(name)
            -- The end of every child leads here, and an open edge is the cheapest answer.
            where case when (select true from evenkeel._open_edges(j.id, w.name, 1)) then false
                else (select evenkeel._is_over(s, now) from evenkeel._step_named(j.id, w.name) s) is not false end
            limit 1));
    if woken = '{}' then
        return woken;
    end if;

    -- A job with prerequisites may also have a time of its own.
    with started as (
        update evenkeel._step s set ended_at = coalesce(s.ended_at, now) where s.job_id = any(woken) and s.name = '' returning s.job_id, s.until
    ), scheduled as (
        update evenkeel._scheduled j
        set options = j.options || '{"waits": []}', run_at = greatest(now, (select s.until from started s where s.job_id = j.id))
        where j.id = any(woken) returning j.id, j.queue, j.run_at
    ), announced as materialized (
        select j.id, j.run_at, case when j.run_at > now then evenkeel._announce_due(j.queue, j.run_at) end from scheduled j
    )
    select array_agg(j.id) into due from announced j where j.run_at <= now;
    perform evenkeel._make_ready(due), evenkeel._drop_errands(woken, '{wake}');
    return woken;
end $$;

-- For whoever may have ended a wait of these jobs. It waits for nobody, so children do not queue on their parent.
create or replace function evenkeel._wake_jobs_or_add_errands(job_ids bigint[]) returns void
language plpgsql as $$
declare
    held bigint[] := '{}';
begin
    -- Only at this level does a statement after the lock see all that its earlier holders did.
    if current_setting('transaction_isolation') = 'read committed' then
        held := array(
            select j.id from evenkeel._scheduled j where j.id = any(job_ids) and evenkeel._is_suspended(j.options) for update skip locked);
        perform evenkeel._wake_jobs(held);
    end if;
    perform evenkeel._add_errands('wake', array(select unnest(job_ids) except select unnest(held)));
end $$;

-- For jobs that this transaction has just suspended. A wait may have ended since the handler looked, and the others may have a time.
create or replace function evenkeel._begin_suspensions(job_ids bigint[]) returns void
language plpgsql as $$
declare
    announced int;
begin
    perform evenkeel._wake_jobs(job_ids);
    with timers as materialized (
        select j.id, j.queue, j.group_key, (
            select min(s.until) from jsonb_array_elements_text(j.options -> 'waits') w(name), evenkeel._step_named(j.id, w.name) s) as until
        from evenkeel._scheduled j where j.id = any(job_ids)
    ), added as (
        insert into evenkeel._errand (job_id, action, due_at, group_key)
        select t.id, 'wake', t.until, t.group_key from timers t where t.until is not null
    )
    select count(evenkeel._announce_due(q.queue, q.until)) into announced
    from (select t.queue, min(t.until) as until from timers t group by t.queue) q;
end $$;
