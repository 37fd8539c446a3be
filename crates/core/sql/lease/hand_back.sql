-- Takes back a batch of a worker's jobs with the given ending: those of the named calls, or all if that
-- is null. Returns how many, their bytes, and whether none can be left. The worker's row must already bar
-- those calls from claiming.
create or replace function evenkeel._hand_back(
    worker_id bigint, calls bigint[], ending text, out released int, out bytes bigint, out done boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    worker evenkeel._worker := (select w from evenkeel._worker w where w.id = worker_id);
    jobs refcursor;
    held_ids bigint[];
    left_ids bigint[];
begin
    released := 0;
    bytes := 0;
    done := false;
    if not evenkeel._try_lock_worker(worker_id, shared => false) then
        return;
    end if;

    open jobs no scroll for
        select r.id, evenkeel._payload_bytes(r.payload, r.options) from evenkeel._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls))
        limit 1000 for update skip locked;
    select batch.ids, batch.bytes into held_ids, bytes from evenkeel._fill_batch(jobs) batch;

    select (evenkeel._record_reports(
        array_agg(held.id), array_agg(held.claim), array_agg(ending),
        array_agg(format('worker %s stopped renewing its lease: it crashed, froze or lost the database', worker.name)), null
    )).recorded
    into released
    from evenkeel._running held where held.id = any(held_ids);

    left_ids := array(
        select r.id from evenkeel._running r
        where r.queue_id = any(worker.queue_ids) and r.worker_id = worker_id and (calls is null or r.call_number = any(calls)));
    done := left_ids = '{}';
    -- A frozen handler's transaction may be what holds them.
    if not done and ending = 'lost' then
        perform evenkeel._evict(left_ids);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._hand_back');
