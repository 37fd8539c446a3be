-- The claim moves jobs from _ready to _running, under the queue's lock. Workers and fetches make the same one.
--
--   claim.sql      _claim        locks the queue, catches up on what happened outside the lock, and takes turns
--   admit.sql      _admit        how much more may start. This is the proof of every limit
--   turns.sql      _take_turns   finds the next groups, and shares the slots out among them by time
--   accounts.sql                 what a group owes in time, and the sleep of one that is held back
--   start.sql      _start        picks each group's jobs, screens them, and moves them
--   resources.sql  _admit_uses   asks _admit about a job's resources
--   lines.sql      _open_line    the flows that wait for a resource's key
--   buckets.sql, suspects.sql, notes.sql, locks.sql, claim_token.sql
--
-- Of the `want` jobs, only `spare` may be of groups that already run on this worker. The status is 'jobs', 'empty', 'busy' or
-- 'unleased', and `due_at` is when time alone may let another job start. The caller ensures READ COMMITTED.
create or replace function evenkeel._claim(
    queue_id int, kinds text[], kinds_hash bigint, attempts_allowed int[], want int, spare int,
    worker_id bigint, call_number bigint, lease interval, group_slots int,
    out status text, out claim bigint, out ids bigint[], out due_at timestamptz
)
language plpgsql as $$
#variable_conflict use_variable
declare
    seen record;
    q evenkeel._queue;
    round evenkeel._round;
    claimer evenkeel._claimer;
    whole record;
    taken record;
    is_gated boolean;
begin
    status := 'busy';
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if not evenkeel._lock_queue(queue_id) or not evenkeel._try_lock_worker(worker_id, shared => true) then
        return;
    end if;

    select stored as q, (select r from evenkeel._round r where r.queue_id = queue_id and r.kinds_hash = kinds_hash) as round,
        worker_id is null or exists (
            select from evenkeel._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number
        ) as is_leased,
        (select true from evenkeel._note n where n.queue = stored.name limit 1) as has_notes,
        exists (select from evenkeel._receipt r where r.queue_id = queue_id) as has_receipts,
        (select true from evenkeel._account a where a.queue_id = queue_id order by a.group_key limit 1) as has_accounts,
        (select r.due_at from evenkeel._recheck r where r.queue_id = queue_id order by r.due_at limit 1) as recheck_at,
        (select true from evenkeel._flow f order by f.group_lane limit 1) as may_have_flows
    into seen from evenkeel._queue stored where stored.id = queue_id;
    if seen.is_leased is not true then
        status := 'unleased';
        return;
    end if;
    q := seen.q;
    round := seen.round;
    -- A fetch may name no kinds, and then serves those that are ready.
    if round.pool is null or worker_id is null then
        round := evenkeel._join_pool(queue_id, kinds_hash, kinds);
    end if;
    if round.has_siblings then
        round.vtime := (select max(r.vtime) from evenkeel._round r where r.queue_id = queue_id and r.pool = round.pool);
    end if;

    claim := evenkeel._next_claim_token();
    claimer := row(claim, queue_id, kinds, attempts_allowed, '{}', kinds_hash, round.pool, worker_id, call_number, lease, group_slots,
        q.concurrency is not null, seen.has_accounts is true or seen.has_receipts, false, false, false, null, evenkeel._batch_bytes(), '{}', '{}', '{}');
    for i in 1 .. cardinality(kinds) loop
        claimer.streams[i] := evenkeel._stream(q.name, kinds[i]);
    end loop;

    if seen.has_notes then
        select n.is_stuck, n.is_stuck or n.has_more into claimer.is_contended, claimer.has_more from evenkeel._read_notes(q.name) n;
        q := (select stored from evenkeel._queue stored where stored.id = queue_id);
        claimer.capped := q.concurrency is not null;
    end if;
    is_gated := q.paused or claimer.capped or (q.rate).claims is not null;
    if seen.has_receipts then
        claimer.has_more := evenkeel._read_receipts(queue_id, is_gated) or claimer.has_more;
    end if;
    if seen.recheck_at is not null or seen.may_have_flows then
        claimer := case when seen.recheck_at <= clock_timestamp() then evenkeel._recheck_lines(claimer) else claimer end;
        claimer.has_flows := evenkeel._has_flows(claimer.streams);
    end if;
    if claimer.has_accounts then
        perform evenkeel._wake_due_groups(queue_id);
    end if;

    if is_gated then
        whole := evenkeel._admit_queue(q, clock_timestamp());
        if claimer.capped and not q.all_capped and whole.all_capped then
            update evenkeel._queue stored set all_capped = true where stored.id = queue_id;
        end if;
        if round.has_siblings and worker_id is not null and whole.room between 1 and want and evenkeel._yields_room(claimer, q.name) then
            whole.room := 0;
            due_at := clock_timestamp() + interval '50 ms';
        end if;
        want := least(want, whole.room);
    end if;
    if want > 0 then
        taken := evenkeel._take_turns(claimer, q, round, want, spare);
        claimer := taken.claimer;
        ids := taken.ids;
    end if;
    if ids is not null and claim > pg_sequence_last_value('evenkeel._claim_token') then
        perform evenkeel._raise_claim_tokens();
    end if;
    if is_gated and not q.paused then
        due_at := least(due_at, evenkeel._charge_queue(q, coalesce(cardinality(ids), 0), whole.rate_room));
        if round.has_siblings and worker_id is not null then
            perform evenkeel._ask_for_room(claimer, ids, whole.room);
        end if;
    end if;

    if claimer.has_more then
        due_at := clock_timestamp();
    elsif claimer.has_accounts or claimer.has_flows or seen.recheck_at is not null then
        due_at := least(due_at, evenkeel._next_wake(queue_id));
    end if;
    status := case
        when ids is not null then 'jobs'
        -- Notes and sleepers come in batches. A worker returns for the next when it is due, but a fetch must be told.
        when claimer.is_contended or (worker_id is null and due_at <= clock_timestamp()) then 'busy'
        else 'empty'
    end;
end $$;
call evenkeel._pin_plans('evenkeel._claim');

-- Claimers of different kinds share a queue's cap or rate by the time that each has used of it. This says whether to leave the
-- room to one that has used less. If that does not come for it within 250 ms, it is no longer waited for.
create or replace function evenkeel._yields_room(claimer evenkeel._claimer, queue text) returns boolean
language plpgsql as $$
begin
    update evenkeel._round other set wants_until = least(other.wants_until, clock_timestamp() + interval '250 ms')
    where other.queue_id = claimer.queue_id and other.wants_until > clock_timestamp() and other.seconds_used < (
        select own.seconds_used from evenkeel._round own where own.queue_id = claimer.queue_id and own.kinds_hash = claimer.kinds_hash);
    perform evenkeel._announce(queue, null) where found;
    return found;
end $$;

-- A claimer that has taken all the room, and has more to start, wants the next. One that did not before gets no credit for that.
create or replace function evenkeel._ask_for_room(claimer evenkeel._claimer, ids bigint[], room int) returns void
language sql as $$
    update evenkeel._round own set
        wants_until = case when coalesce(cardinality(ids), 0) >= room and evenkeel._has_turns(claimer.queue_id, claimer.streams) then timestamptz 'infinity' end,
        seconds_used = (select coalesce(sum(greatest(r.expected, evenkeel._tick())), 0) from evenkeel._running r where r.id = any(ids))
            + greatest(own.seconds_used, case when (own.wants_until > clock_timestamp()) is not true then (
            select coalesce(min(r.seconds_used) filter (where r.wants_until > clock_timestamp()), max(r.seconds_used))
            from evenkeel._round r where r.queue_id = claimer.queue_id) end)
    where own.queue_id = claimer.queue_id and own.kinds_hash = claimer.kinds_hash
$$;
