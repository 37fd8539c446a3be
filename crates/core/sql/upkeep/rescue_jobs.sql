-- Takes back the running jobs whose lease has run out.

-- Takes back a batch of the jobs of workers whose leases are committed as dead, and returns how many.
create or replace function evenkeel._rescue_workers(worker_ids bigint[]) returns int
language plpgsql as $$
declare
    worker_id bigint;
    batch record;
    rescued int := 0;
    bytes bigint := 0;
begin
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -2) then
        return 0;
    end if;
    foreach worker_id in array worker_ids loop
        batch := evenkeel._hand_back(worker_id, null, 'lost');
        rescued := rescued + batch.released;
        if batch.done then
            -- Slots that it freed just before it died may be unknown to the others.
            perform evenkeel._announce(q.name) from evenkeel._queue q
            where q.id = any((select w.queue_ids from evenkeel._worker w where w.id = worker_id)::int[]);
            delete from evenkeel._worker w where w.id = worker_id;
        end if;
        bytes := bytes + batch.bytes;
        exit when bytes >= evenkeel._batch_bytes();
    end loop;
    return rescued;
end $$;

-- Takes back a batch of fetched jobs whose leases have run out, and returns how many.
create or replace function evenkeel._rescue_fetched(queue_ids int[]) returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    jobs refcursor;
    lost_ids bigint[];
    rescued int;
begin
    open jobs no scroll for
        select lost.id, evenkeel._payload_bytes(lost.payload, lost.options)
        from unnest(queue_ids) q(id), lateral (
            select r.id, r.payload, r.options from evenkeel._running r
            where r.queue_id = q.id and r.expires_at < now
            order by r.expires_at limit 1000 for update skip locked
        ) lost;
    lost_ids := (evenkeel._fill_batch(jobs)).ids;
    if lost_ids = '{}' then
        return 0;
    end if;

    select (evenkeel._record_reports(
        array_agg(lost.id), array_agg(lost.claim), array_agg('lost'::text),
        array_agg('the job was fetched, and its lease ran out before it was completed or failed'::text), null
    )).recorded
    into rescued
    from evenkeel._running lost where lost.id = any(lost_ids);
    return rescued;
end $$;

-- A fetch's rescue of this queue's dead workers, for when no worker is left to do it. Returns whether it is done.
--
-- A fetch cannot commit a death first, as _run_upkeep does. It commits the death together with the rescue, and until then
-- its locks hold off the worker's renewals and claims. Nor can it tell that an outage has just ended, so it gives
-- a worker a further lease in which to come back.
create or replace function evenkeel._rescue_unattended(queue_id int) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    overdue bigint[] := array(
        select w.id from evenkeel._worker w
        where queue_id = any(w.queue_ids) and (w.dead or w.expires_at + w.lease < now));
    dead_ids bigint[];
begin
    if overdue = '{}' or exists (select from evenkeel._worker w where evenkeel._holds_lease(w, now)) then
        return true;
    end if;
    -- A rescue that is under way may be about to delete these rows.
    if not pg_try_advisory_xact_lock(evenkeel.lock_class(), -2) then
        return false;
    end if;

    dead_ids := array(
        select w.id from evenkeel._worker w
        where w.id = any(overdue) and (w.dead or w.expires_at < now) for update skip locked);
    update evenkeel._worker w set dead = true where w.id = any(dead_ids);
    perform evenkeel._rescue_workers(dead_ids);
    return not exists (select from evenkeel._worker w where w.id = any(overdue));
end $$;

-- Takes back lapsed fetches in the queues that no worker serves, and so tends. Returns how many.
create or replace function evenkeel._rescue_unserved() returns int
language sql as $$
    select evenkeel._rescue_fetched(array(
        select q.id from evenkeel._queue q where not exists (select from evenkeel._worker w where q.id = any(w.queue_ids))))
$$;
