-- One turn of a worker's upkeep, and its poll. No step waits for another worker.
create or replace procedure evenkeel._tend(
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
    commit;
    set transaction isolation level read committed;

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
        commit and chain;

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

    next_era_seconds := evenkeel._turn_eras(queue_ids);
    commit and chain;

    errands := evenkeel._run_due_errands();
    commit and chain;
    promoted := errands.changed + evenkeel._promote(queues);
    commit and chain;

    select * into ready_queue_ids, mixed_queue_ids, cancelled_ids, cancelled_claims, next_due_seconds
    from evenkeel._look(worker_id, queues);
    next_due_seconds := least(next_due_seconds, next_deadline_seconds, next_era_seconds, errands.next_seconds);
    -- The rescue may have left jobs for its next batch.
    if rescued > 0 then
        next_due_seconds := 0;
    end if;
    next_tick_seconds := evenkeel._next_tick();
    server_started_at := pg_postmaster_start_time();
    neighbours := evenkeel._neighbours(worker_id);
    commit;
end $$;
