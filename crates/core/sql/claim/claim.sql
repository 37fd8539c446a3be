-- Moves up to `want` jobs from _ready to _running, under the queue's lock.
--
-- `only_groups` narrows the claim to those groups, and `group_slots` is the most jobs of a group that this worker
-- may have. The status is 'jobs', 'empty', 'busy' or 'unleased', `blocked` counts the groups that were passed over,
-- and `due_at` is when time alone may let another job start. The caller ensures READ COMMITTED.
create or replace function evenkeel._claim(
    queue_id int, kinds text[], kinds_hash bigint, attempts_allowed int[], want int, only_groups text[],
    worker_id bigint, call_number bigint, lease interval, group_slots int default null,
    out status text, out claim bigint, out ids bigint[], out blocked int, out due_at timestamptz
)
language plpgsql as $$
#variable_conflict use_variable
declare
    seen record;
    claimer evenkeel._claimer;
    streams bytea[];
    gate record;
    taken record;
    is_stuck boolean;
    has_more_notes boolean;
    has_new_limits boolean;
begin
    status := 'busy';
    if not evenkeel._lock_queue(queue_id) then
        return;
    end if;
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if worker_id is not null and not evenkeel._try_lock_worker(worker_id, shared => true) then
        return;
    end if;

    select q.name as queue, q.tier_concurrencies[1] as group_limit, q.has_groups, q.concurrency is not null as is_capped,
        q.paused or q.concurrency is not null or q.rate is not null as is_gated,
        q.has_controls
            or exists (select from evenkeel._snooze s where s.queue_id = queue_id)
            or exists (select from evenkeel._parked p where p.queue_id = queue_id) as is_controlled,
        exists (select from evenkeel._note n where n.queue = q.name) as has_notes,
        worker_id is null or exists (
            select from evenkeel._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number
        ) as is_leased,
        coalesce(r.next_key, '') as next_key, r.horizon, r.debts
    into seen
    from evenkeel._queue q
    left join evenkeel._round r on r.queue_id = q.id and r.kinds_hash = kinds_hash
    where q.id = queue_id;
    if seen.is_leased is not true then
        status := 'unleased';
        return;
    end if;

    if seen.has_notes then
        select * into is_stuck, has_more_notes, has_new_limits from evenkeel._read_notes(seen.queue);
        if has_new_limits then
            select * into status, claim, ids, blocked, due_at from evenkeel._claim(
                queue_id, kinds, kinds_hash, attempts_allowed, want, null, worker_id, call_number, lease, group_slots);
            return;
        end if;
    end if;
    if seen.is_gated then
        gate := evenkeel._gate(queue_id, want);
        want := gate.room;
        -- Room that is scarce is for whichever group is next, not for the one that freed it.
        only_groups := case when not gate.is_scarce then only_groups end;
    end if;
    if only_groups is not null then
        seen.next_key := '';
        seen.debts := null;
    end if;

    claim := evenkeel._next_claim_token();
    claimer := (claim, queue_id, kinds, attempts_allowed, worker_id, call_number, lease, seen.is_capped, group_slots);
    for i in 1 .. cardinality(kinds) loop
        streams[i] := evenkeel._stream(seen.queue, kinds[i]);
    end loop;
    if seen.is_controlled or group_slots is not null then
        taken := evenkeel._take_controlled_turns(
            claimer, streams, seen.next_key, seen.horizon, seen.debts, only_groups, want);
    else
        taken := evenkeel._take_turns(
            claimer, streams, seen.group_limit, seen.has_groups, seen.next_key, seen.horizon, only_groups, want);
    end if;

    ids := taken.ids;
    blocked := taken.blocked;
    due_at := taken.due_at;
    if ids is not null then
        perform evenkeel._raise_claim_tokens();
    end if;
    if seen.is_gated then
        due_at := least(due_at, evenkeel._pass_gate(queue_id, cardinality(ids), gate.rate_room));
    end if;
    if is_stuck or has_more_notes then
        due_at := least(due_at, clock_timestamp());
    end if;
    status := case
        when ids is not null then 'jobs'
        -- Notes and waking lanes come in batches. A worker returns for the next when it is due, but a fetch must be told.
        when taken.is_contended or is_stuck or (worker_id is null and due_at <= clock_timestamp()) then 'busy'
        else 'empty'
    end;

    if only_groups is null and (taken.next_key <> seen.next_key or (taken.next_key <> '' and taken.horizon is null)
        or taken.debts is distinct from seen.debts)
    then
        insert into evenkeel._round values (
            queue_id, kinds_hash, taken.next_key, coalesce(taken.horizon, (select s.last_value from evenkeel._job_id s)),
            taken.debts, case when group_slots is not null then worker_id end)
        on conflict on constraint _round_pkey do update set
            next_key = excluded.next_key, horizon = excluded.horizon, debts = excluded.debts;
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._claim');
