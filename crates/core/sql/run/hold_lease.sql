-- A worker's lease, from its joining to its leaving. One lease covers all of the worker's jobs.

-- Gives a worker a new identity and a lease. Each kind comes with its queue.
create or replace function evenkeel._begin_lease(
    name text, slots int, lease_seconds float8, queue_ids int[], kinds text[], at_most_once_kinds text[],
    lock_file jsonb default null
) returns bigint
language plpgsql as $$
#variable_conflict use_variable
declare
    lease interval := make_interval(secs => lease_seconds);
    worker_id bigint;
begin
    perform evenkeel._commit_durably();
    insert into evenkeel._worker as w (name, slots, queue_ids, kinds, streams, stream_queue_ids, at_most_once_kinds, lease, expires_at, lock_file)
    select name, slots, array_agg(distinct q.id), array_agg(k.kind), array_agg(evenkeel._stream(q.name, k.kind)), array_agg(q.id),
        at_most_once_kinds, lease, clock_timestamp() + lease, lock_file
    from unnest(queue_ids, kinds) k(queue_id, kind)
    join evenkeel._queue q on q.id = k.queue_id
    returning w.id into worker_id;
    -- The others may now share a queue with kinds that they do not serve, or have a new neighbour to watch.
    perform pg_notify(evenkeel._channel(), 'poll');
    return worker_id;
end $$;

-- Extends a lease, even one that has run out, unless a rescue has already declared it dead.
create or replace procedure evenkeel._renew_lease(worker_id bigint, out alive boolean)
language plpgsql as $$
declare
    began_at timestamptz := now();
begin
    commit;
    set transaction isolation level read committed;
    perform evenkeel._commit_durably();
    update evenkeel._worker w set expires_at = clock_timestamp() + w.lease where w.id = worker_id and not w.dead;
    alive := found;
    commit;
    perform evenkeel._refuse_cut_wait(began_at);
end $$;

-- Ends the lease of a worker whose handlers have all stopped and been reported. Any job that is still in
-- its name came from an abandoned call. The worker calls again until this is done.
create or replace procedure evenkeel._end_lease(worker_id bigint, out done boolean)
language plpgsql as $$
begin
    commit;
    set transaction isolation level read committed;
    update evenkeel._worker w set abandoned_call = 9223372036854775807 where w.id = worker_id;
    commit and chain;

    select h.done into done from evenkeel._hand_back(worker_id, null, 'interrupted') h;
    if done then
        -- Slots that it freed last are now for others to fill.
        perform evenkeel._announce(q.name)
        from evenkeel._worker w join evenkeel._queue q on q.id = any(w.queue_ids)
        where w.id = worker_id;
        delete from evenkeel._worker w where w.id = worker_id;
    end if;
    commit;
end $$;

-- Whether a worker's lease holds.
create or replace function evenkeel._holds_lease(worker evenkeel._worker, now timestamptz) returns boolean
language sql immutable as $$
    select not worker.dead and worker.expires_at > now
$$;

-- Whether a worker has neither left nor been declared dead. Unlike _holds_lease, this outlasts a lease that has only
-- run out, since that can still be renewed.
create or replace function evenkeel._is_joined(worker_id bigint) returns boolean
language sql stable as $$
    select exists (select from evenkeel._worker w where w.id = worker_id and not w.dead)
$$;

-- A worker's claims share this lock. Whoever holds it alone knows that none of them is in flight.
create or replace function evenkeel._try_lock_worker(worker_id bigint, shared boolean) returns boolean
language sql as $$
    select case when shared
        then pg_try_advisory_xact_lock_shared('evenkeel._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
        else pg_try_advisory_xact_lock('evenkeel._worker'::regclass::oid::int, (worker_id % 2147483647)::int)
    end
$$;
