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
call evenkeel._pin_plans('evenkeel._rescue_workers');
