-- A crash takes all of a worker's jobs with it, and does not say which one caused it. So it uses an attempt only of a
-- suspect, which is a job that was rescued twice before, and no worker or fetch has two suspects at once.

-- The index _running_watched repeats this.
create or replace function evenkeel._is_suspect(rescues int) returns boolean
language sql immutable as $$
    select rescues >= 2
$$;

create or replace function evenkeel._may_start_suspect(claimer evenkeel._claimer) returns boolean
language plpgsql as $$
begin
    -- The worker may be claiming from another queue, under another queue's lock.
    if not pg_try_advisory_xact_lock('evenkeel._running'::regclass::oid::int, (claimer.worker_id % 2147483647)::int) then
        return false;
    end if;
    return not exists (
        select from evenkeel._running r
        where evenkeel._is_suspect(r.rescues) and (r.worker_id = claimer.worker_id or r.claim = claimer.claim));
end $$;

-- Moves ready suspects out of the way of their groups' other jobs. The wait is random, and grows with the time since
-- the last failure, so that few suspects follow each other closely and many do not all return at once.
create or replace function evenkeel._delay_suspects(places tid[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    queues int;
begin
    with taken as (
        delete from evenkeel._ready j where j.ctid = any(places) returning j.*
    ), delayed as (
        insert into evenkeel._scheduled (
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at,
            now + interval '50 ms' + random() * least(interval '30 seconds', greatest(interval '0', now - (
                select f.failed_at from evenkeel._failure f where f.job_id = j.id order by f.claim desc limit 1))),
            j.options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
        returning queue, run_at
    )
    select count(evenkeel._announce_due(j.queue, j.run_at)) into queues
    from (select d.queue, min(d.run_at) as run_at from delayed d group by d.queue) j;
end $$;
