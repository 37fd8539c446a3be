-- Moves up to `want` jobs from _ready to _running, giving groups their turns in key order.
--
-- The claimer is a worker with a numbered call, or a fetch with a lease of its own. `only_groups`
-- narrows the claim to those groups. The status is 'jobs', 'empty', 'busy' or 'unleased', and
-- `blocked` counts the groups that it passed over. The caller ensures READ COMMITTED.
create or replace function evenkeel._claim(
    queue_id int, kinds text[], kinds_hash bigint, attempts_allowed int[], want int, only_groups text[],
    worker_id bigint, call_number bigint, lease interval,
    out status text, out claim bigint, out ids bigint[], out blocked int
)
language plpgsql as $$
#variable_conflict use_variable
declare
    streams bytea[];
    queue text;
    queue_limit int;
    has_groups boolean;
    leased boolean;
    stored_key text;
    next_key text;
    horizon bigint;
    among text[] := only_groups;
    -- What was still wanted when the current round began, if it began in this claim.
    want_at_round int;
    turn record;
    group_keys text[];
    rooms int[];
    turns int;
    share int;
    picks tid[];
    now timestamptz;
begin
    status := 'busy';
    blocked := 0;
    if not evenkeel._lock_queue(queue_id) then
        return;
    end if;
    -- Whoever takes back a worker's jobs takes its lock first, and so misses no claim in flight.
    if worker_id is not null and not evenkeel._try_lock_worker(worker_id, shared => true) then
        return;
    end if;

    select q.name, coalesce(q.group_concurrency, q.declared_group_concurrency, 2147483647),
        exists (select from evenkeel._group g where g.queue_id = queue_id),
        worker_id is null or exists (
            select from evenkeel._worker w
            where w.id = worker_id and not w.dead and w.expires_at > clock_timestamp() and w.abandoned_call < call_number),
        coalesce(r.next_key, ''), r.horizon
    into queue, queue_limit, has_groups, leased, stored_key, horizon
    from evenkeel._queue q
    left join evenkeel._round r on only_groups is null and r.queue_id = q.id and r.kinds_hash = kinds_hash
    where q.id = queue_id;
    if leased is not true then
        status := 'unleased';
        return;
    end if;

    for i in 1 .. cardinality(kinds) loop
        streams[i] := evenkeel._stream(queue, kinds[i]);
    end loop;
    status := 'empty';
    next_key := stored_key;

    loop
        if next_key = '' then
            exit when want = want_at_round;
            want_at_round := want;
            horizon := null;
        end if;

        turn := evenkeel._turns(queue_id, streams, queue_limit, has_groups, next_key, horizon, among, want);
        group_keys := turn.group_keys;
        rooms := turn.rooms;
        blocked := blocked + turn.blocked;
        turns := cardinality(group_keys);

        picks := '{}';
        if turns > 0 then
            status := 'busy';
            -- With the whole round in view and slots to spare, several rounds are taken at once.
            share := case when next_key = '' and 1 < any(rooms) then want / turns else 1 end;
            if share = 1 then
                picks := array(select j.ctid from evenkeel._ready j where j.ctid = any(turn.heads) for update skip locked);
            end if;
            if cardinality(picks) < turns then
                picks := evenkeel._pick(streams, group_keys, rooms, share);
            end if;

            claim := coalesce(claim, nextval('evenkeel._claim_token'));
            now := clock_timestamp();
            with taken as (
                delete from evenkeel._ready j where j.ctid = any(picks) returning j.*
            ), started as (
                insert into evenkeel._running (
                    claim, started_at, worker_id, call_number, expires_at, queue_id, attempts_allowed,
                    id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
                select claim, now, worker_id, call_number, now + lease, queue_id,
                    coalesce((j.options -> 'max_attempts')::int, attempts_allowed[array_position(kinds, j.kind)]),
                    j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority,
                    j.queue, j.kind, j.group_key, j.payload
                from taken j
            )
            select ids || array_agg(taken.id) into ids from taken;
        end if;

        if turns = want then
            -- The round was cut short. No key lies between a key and that key followed by chr(1).
            next_key := group_keys[turns] || chr(1);
        elsif next_key <> '' then
            next_key := '';
        else
            -- A whole round is done. Only groups that took their full share can have more.
            exit when turns = 0 or cardinality(picks) < share or not share < any(rooms);
            among := array(select g.key from unnest(group_keys, rooms) g(key, room) where g.room > share);
        end if;
        want := want - cardinality(picks);
        exit when want = 0;
    end loop;

    if ids is not null then
        status := 'jobs';
    end if;
    if only_groups is null and (next_key <> stored_key or (next_key <> '' and horizon is null)) then
        insert into evenkeel._round
        values (queue_id, kinds_hash, next_key, coalesce(horizon, (select s.last_value from evenkeel._job_id s)))
        on conflict on constraint _round_pkey do update set next_key = excluded.next_key, horizon = excluded.horizon;
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._claim');
