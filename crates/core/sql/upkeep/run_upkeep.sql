-- The call by which a worker does its part of the upkeep, and polls for work.

-- One turn of a worker's upkeep, and its poll. No step waits for another worker.
create or replace procedure evenkeel._run_upkeep(
    worker_id bigint, queues text[], queue_ids int[], may_rescue boolean,
    out rescued int, out promoted int,
    out ready_queue_ids int[], out mixed_queue_ids int[], out cancelled_ids bigint[], out cancelled_claims bigint[],
    out next_due_seconds float8, out next_tick_seconds float8, out server_started_at timestamptz, out neighbours text
)
language plpgsql as $$
#variable_conflict use_variable
declare
    dead_ids bigint[];
    next_deadline_seconds float8;
    next_era_seconds float8;
    errands record;
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        commit;
        set transaction isolation level read committed;
    end if;

    rescued := 0;
    -- A call that an outage held up comes from a worker whose own lease has run out, and must not rescue.
    if may_rescue and exists (
        select from evenkeel._worker w where w.id = worker_id and evenkeel._holds_lease(w, clock_timestamp())
    ) then
        -- Death is committed first, so that no renewal can revive a lease whose jobs are being taken.
        update evenkeel._worker w set dead = true
        where w.id = any(array(
            select expired.id from evenkeel._worker expired
            where not expired.dead and expired.expires_at < clock_timestamp()
            for no key update skip locked));
        if found then
            commit and chain;
        end if;

        dead_ids := array(select w.id from evenkeel._worker w where w.dead);
        if cardinality(dead_ids) > 0 then
            rescued := evenkeel._rescue_workers(dead_ids);
        end if;
        rescued := rescued + evenkeel._rescue_fetched(queue_ids);
        commit and chain;
    end if;

    next_deadline_seconds := evenkeel._expire_overdue();
    commit and chain;

    perform evenkeel._recheck_overdue_lines('100 ms');
    commit and chain;

    next_era_seconds := evenkeel._begin_needed_era(queue_ids);
    commit and chain;

    errands := evenkeel._run_due_errands();
    commit and chain;
    promoted := errands.changed + evenkeel._promote_due_jobs(queues);
    commit and chain;

    select * into ready_queue_ids, mixed_queue_ids, cancelled_ids, cancelled_claims, next_due_seconds
    from evenkeel._poll_queues(worker_id, queues);
    next_due_seconds := least(next_due_seconds, next_deadline_seconds, next_era_seconds, errands.next_seconds);
    -- The rescue may have left jobs for its next batch.
    if rescued > 0 then
        next_due_seconds := 0;
    end if;
    next_tick_seconds := evenkeel._next_tick();
    server_started_at := pg_postmaster_start_time();
    neighbours := evenkeel._list_neighbours(worker_id);
    commit;
end $$;

-- A worker's poll, for all its queues at once. It stands in for every notification that may be missed.
create or replace function evenkeel._poll_queues(
    worker_id bigint, queues text[],
    out ready_queue_ids int[], out mixed_queue_ids int[], out cancelled_ids bigint[], out cancelled_claims bigint[],
    out next_due_seconds float8
)
language plpgsql as $$
#variable_conflict use_variable
declare
    worker evenkeel._worker := (select w from evenkeel._worker w where w.id = worker_id);
begin
    ready_queue_ids := array(
        select served.id
        from (select s.id, array_agg(s.kind) as kinds from unnest(worker.kinds, worker.stream_queue_ids) s(kind, id) group by s.id) served,
            lateral (select q from evenkeel._queue q where q.id = served.id offset 0) stored
        where (select true from evenkeel._unread_mail(stored.q) limit 1) or (stored.q).closed_pools is not null
            or (select true from evenkeel._note n where n.queue = (stored.q).name limit 1)
            or evenkeel._has_turns((stored.q).book, evenkeel._pool_of(stored.q, served.kinds[1]), served.kinds)
            -- A claim learns when a sleeper is due.
            or evenkeel._next_wake(served.id, (stored.q).book) is not null);

    -- Queues where another worker serves a kind that this one does not, and so may want a slot that it frees.
    mixed_queue_ids := array(
        select distinct s.queue_id
        from (
            select s.* from evenkeel._worker other, unnest(other.streams, other.stream_queue_ids) s(stream, queue_id) where other.streams <> worker.streams
            except select * from unnest(worker.streams, worker.stream_queue_ids)
        ) s where s.queue_id = any(worker.queue_ids));

    select coalesce(array_agg(r.id), '{}'), coalesce(array_agg(r.claim), '{}') into cancelled_ids, cancelled_claims
    from evenkeel._running r where r.cancelling and r.worker_id = worker_id;

    next_due_seconds := date_part('epoch', least(
        (select min(first.run_at) from unnest(queues) q(name), lateral (
            select s.run_at from evenkeel._scheduled s where s.queue = q.name order by s.run_at limit 1
        ) first),
        (select min(w.expires_at) from evenkeel._worker w where w.id <> worker_id)
    ) - clock_timestamp());
end $$;
