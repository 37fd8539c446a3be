-- A claim without a worker, inside the caller's transaction. Null kinds mean all that are ready.
-- A kind without attempts has those that a worker last declared, or else the default.
create or replace function evenkeel._fetch(
    queue text, kinds text[], attempts_allowed int[], default_attempts int, want int, lease_seconds float8,
    out status text, out claim bigint, out ids bigint[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int;
    kinds_hash bigint := hashtextextended(coalesce(kinds, '{}')::text, 0);
    began_at timestamptz := clock_timestamp();
    unsettled boolean;
begin
    perform evenkeel._require_read_committed('a fetch');
    -- A name that is mistyped must not become a queue.
    if (evenkeel._queue_row(queue)).id = 0 then
        if (evenkeel._streams_in_use(queue)).every is null and not exists (select from evenkeel._scheduled j where j.queue = queue) then
            status := 'empty';
            return;
        end if;
    end if;
    status := 'busy';
    queue_id := evenkeel._try_queue_id(queue);
    if queue_id is null or not evenkeel._lock_queue(queue_id) then
        return;
    end if;

    -- There may be no worker to do this queue's upkeep.
    unsettled := not evenkeel._rescue_unattended(queue_id);
    perform evenkeel._rescue_fetched(array[queue_id]), evenkeel._promote(array[queue]), evenkeel._expire_overdue();
    -- Looking for old snapshots costs half as much as a fetch.
    perform evenkeel._turn_eras(array[queue_id]) where random() < 0.05;
    unsettled := ((evenkeel._run_due_errands()).next_seconds <= 0) is true or unsettled;
    -- What is left, for the next batch or locked by another's upkeep, may free a job.
    unsettled := unsettled
        or exists (select from evenkeel._scheduled j where j.queue = queue and j.run_at <= began_at)
        or exists (select from evenkeel._running r where r.queue_id = queue_id and r.expires_at < began_at);

    if kinds is null then
        kinds := array(select distinct s.kind from evenkeel._ready_streams() s where s.queue = queue);
    end if;
    -- A key that these jobs wait for may have been freed, or be held by a lapsed job, in a queue that nobody claims from just now.
    perform evenkeel._rescue_unserved(), evenkeel._recheck_overdue_lines('0') where exists (
        select from unnest(kinds) k(kind), evenkeel._stream(queue, k.kind) s(stream), lateral (
            select from evenkeel._waiter w where w.lane between s.stream and evenkeel._past(s.stream) order by w.lane limit 1
        ) w);
    attempts_allowed := array(
        select coalesce(
            served.attempts,
            (select k.max_attempts from evenkeel._kind k where k.queue = queue and k.kind = served.kind),
            default_attempts)
        from unnest(kinds, attempts_allowed) served(kind, attempts));

    select c.status, c.claim, c.ids into status, claim, ids
    from evenkeel._claim(
        queue_id, kinds, kinds_hash, attempts_allowed, want, want, null, null, make_interval(secs => lease_seconds), null) c;

    if status = 'empty' and unsettled then
        status := 'busy';
    end if;
    perform evenkeel._commit_durably();
end $$;
call evenkeel._pin_plans('evenkeel._fetch');
