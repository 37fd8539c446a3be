-- Lets a consumer that is no worker claim jobs, and extend their leases.

-- Claims up to `jobs` jobs, and returns a row with the status 'job' for each. If it got none, it returns one row
-- whose status is 'empty' or 'busy', so that contention never looks like an empty queue.
create or replace function evenkeel.fetch(
    queue text, jobs int default 1, lease interval default '15 minutes', kinds text[] default null
) returns table (
    status text, id bigint, claim bigint, kind text, group_key text, attempt int, max_attempts int, payload json,
    idempotency_key text
)
language plpgsql as $$
#variable_conflict use_variable
declare
    answer record;
begin
    perform evenkeel._raise_fault('fetch', coalesce(
        evenkeel._name_fault('queue', queue),
        evenkeel._lease_fault(lease),
        (select min(evenkeel._name_fault('kind', k.name)) from unnest(kinds) k(name)),
        case
            when jobs is null or jobs not between 1 and 1000 then
                format('a fetch takes 1 to 1000 jobs, not %s', coalesce(jobs::text, 'null'))
            when cardinality(kinds) = 0 then 'the array of kinds is empty: pass null for jobs of all kinds'
        end));

    -- Fetches that name the same kinds share a round, in whatever order they name them.
    kinds := (select array_agg(distinct k.name collate "C" order by k.name collate "C") from unnest(kinds) k(name));
    answer := evenkeel._claim_for_fetch(queue collate "default", kinds, null, 20, jobs, evenkeel._capped_seconds(lease));
    if answer.ids is null then
        status := answer.status;
        return next;
        return;
    end if;

    return query
    select 'job', r.id, r.claim, r.kind collate "default", nullif(r.group_key, '') collate "default",
        r.attempt, r.attempts_allowed, evenkeel._payload_of(r.id, r.created_at, r.payload), evenkeel._idempotency_key(r.id, r.created_at)
    from evenkeel._running r where r.id = any(answer.ids) order by r.priority desc, r.id;
end $$;

-- A claim without a worker, inside the caller's transaction. Null kinds mean all that are ready.
-- A kind without attempts has those that a worker last declared, or else the default.
create or replace function evenkeel._claim_for_fetch(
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
    perform evenkeel._rescue_fetched(array[queue_id]), evenkeel._promote_due_jobs(array[queue]), evenkeel._expire_overdue();
    -- Looking for old snapshots costs half as much as a fetch.
    perform evenkeel._begin_needed_era(array[queue_id]) where random() < 0.05;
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
            select from evenkeel._waiter w where w.lane between s.stream and evenkeel._past_stream(s.stream) order by w.lane limit 1
        ) w);
    attempts_allowed := array(
        select coalesce(
            served.attempts,
            (select k.max_attempts from evenkeel._kind k where k.queue = queue and k.kind = served.kind),
            default_attempts)
        from unnest(kinds, attempts_allowed) served(kind, attempts));

    select c.status, c.claim, c.ids into status, claim, ids
    from evenkeel._claim_jobs(
        queue_id, kinds, kinds_hash, attempts_allowed, want, want, null, null, make_interval(secs => lease_seconds), null) c;

    if status = 'empty' and unsettled then
        status := 'busy';
    end if;
    perform evenkeel._commit_durably();
end $$;

-- Makes a fetched job's lease last at least this long from now. Returns 'held', or 'cancelled' if it is held but
-- should stop, or 'stale'. A lease that has run out can be extended until its job is rescued.
create or replace function evenkeel.extend(id bigint, claim bigint, lease interval) returns text
language plpgsql as $$
#variable_conflict use_variable
declare
    standing text;
begin
    perform evenkeel._raise_fault('extend', coalesce(evenkeel._claim_fault(id, claim), evenkeel._lease_fault(lease)));
    perform evenkeel._commit_durably();
    update evenkeel._running r
    set expires_at = greatest(r.expires_at, clock_timestamp() + make_interval(secs => evenkeel._capped_seconds(lease)))
    where r.id = any(array[id]) and r.claim = claim and r.worker_id is null
    returning case when r.cancelling then 'cancelled' else 'held' end into standing;
    return coalesce(standing, 'stale');
end $$;

create or replace function evenkeel._lease_fault(lease interval) returns text
language sql immutable as $$
    select case when lease is null or lease <= interval '0' then 'the lease must be longer than zero' end
$$;

-- A null here comes from the row of a fetch that got no job, and must not pass for a stale claim.
create or replace function evenkeel._claim_fault(id bigint, claim bigint) returns text
language sql immutable as $$
    select case when id is null or claim is null
        then 'the id or the claim is null: pass both from a fetched row whose status is ''job''' end
$$;

-- A wait as validate.rs caps it, so that no sum with it overflows. One that is negative is over already.
create or replace function evenkeel._capped_seconds(wait interval) returns float8
language sql immutable strict as $$
    select date_part('epoch', least(greatest(wait, interval '0'), interval '36500 days'))
$$;
