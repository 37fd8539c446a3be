-- Takes back the jobs that are in a worker's name but that it does not run.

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
        perform evenkeel._end_completing_backends(left_ids);
    end if;
end $$;

-- Undoes calls whose replies the worker never got. Such a call may have claimed jobs, or may yet try to.
-- The worker calls again until this is done.
create or replace procedure evenkeel._abandon_calls(worker_id bigint, calls bigint[], out done boolean)
language plpgsql as $$
begin
    commit;
    set transaction isolation level read committed;
    update evenkeel._worker w
    set abandoned_call = greatest(w.abandoned_call, (select max(c.number) from unnest(calls) c(number)))
    where w.id = worker_id;
    commit and chain;

    perform evenkeel._commit_durably();
    select h.done into done from evenkeel._hand_back(worker_id, calls, 'interrupted') h;
    commit;
end $$;

-- After a failover that loses commits, a worker and the database can differ on what it runs. The worker names the claims that
-- it holds, and those of its calls up to `last_call` whose fate it does not know. Other jobs of those calls are given back,
-- because their results were lost. `lost` has the id and claim of each job that the worker must stop.
create or replace function evenkeel._reconcile_claims(
    worker_id bigint, held_ids bigint[], held_claims bigint[], last_call bigint, open_calls bigint[],
    out forgotten int, out given_back int, out lost json
)
language plpgsql set jit = off as $$
#variable_conflict use_variable
declare
    ids bigint[];
    claims bigint[];
begin
    select array_agg(r.id), array_agg(r.claim) into ids, claims from evenkeel._running r
    where r.worker_id = worker_id and r.call_number <= last_call and r.call_number <> all(open_calls);

    select coalesce(json_agg(json_build_array(j.id, j.claim)), '[]') into lost
    from (select * from unnest(held_ids, held_claims) except select * from unnest(ids, claims)) j(id, claim);

    select count(*), (evenkeel._record_reports(
        array_agg(j.id), array_agg(j.claim), array_agg('forgotten'::text),
        array_agg('the database lost the result of its attempt, as a failover can'::text), null)).recorded
    into forgotten, given_back
    from (select * from unnest(ids, claims) except select * from unnest(held_ids, held_claims)) j(id, claim);
end $$;
