-- Finds the groups whose turn it is, and shares the free slots out among them.

-- Groups share the slots by virtual time. A start costs its group the job's expected time over its weight, the job's end
-- corrects that, and a slot goes to the group that has spent least. `_round.vtime` is the present, and nobody lags it by
-- more than a tick, so rest earns no credit.
--
-- Writing each group's time at each turn would cost half as much as a short job does. So an account whose every start costs just one
-- tick has no time of its own: it is in the ring, which claims go round in the order of the keys, a round for each tick. Any other
-- is in the order of its time, or sleeps.
create or replace function evenkeel._take_turns(
    inout claimer evenkeel._claimer, q evenkeel._queue, round evenkeel._round, want int, spare int, rate_room int,
    out ids bigint[], out is_denied boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    at_first evenkeel._round := round;
    next record;
    admitted record;
    shared record;
    started record;
    settled record;
    ridden record;
    jobs int;
    -- Groups in the order that get nothing more from this claim.
    passed text[];
    blocked int := 0;
    put_to_sleep int := 0;
    has_rivals boolean := round.next_key <> '';
    -- Whether anything has changed since the ring last began a round in this claim.
    has_moved boolean := has_rivals;
begin
    is_denied := false;
    for pass in 0 .. 64 loop
        if pass = 64 or put_to_sleep >= 4096 then
            claimer.has_more := true;
            exit;
        elsif claimer.has_mail then
            claimer := (evenkeel._read_mail(claimer, q)).claimer;
            has_moved := true;
        end if;
        -- Looking further ahead after each blocked group keeps the number of passes small.
        next := evenkeel._next_turns(claimer, round, want + 1 + least(blocked, 2048), passed, is_denied);
        if next.keys = '{}' then
            exit when round.next_key = '';
            round := evenkeel._next_round(round, 1);
            exit when not has_moved;
            has_moved := false;
            continue;
        end if;
        has_rivals := has_rivals or next.keys[2] is not null;
        claimer.now := clock_timestamp();
        admitted := evenkeel._admit(q, next.keys, claimer.now, claimer.worker_id, claimer.group_slots);

        if round.rivals_since is not null and (admitted.slow_keys is not null or '' = any(next.keys)) then
            if evenkeel._charge_overruns(claimer, q, round, admitted.slow_keys || case when '' = any(next.keys) then '{""}'::text[] end) then
                claimer.has_order := true;
                continue;
            end if;
        end if;
        if 0 = any(admitted.rooms) then
            blocked := blocked + cardinality(array_positions(admitted.rooms, 0));
            put_to_sleep := put_to_sleep + evenkeel._sideline_held_groups(claimer, q, round.vtime, next.keys, admitted);
            claimer.has_order := claimer.has_order or put_to_sleep > 0;
        end if;

        shared := evenkeel._share_slots(round, next, admitted, want, spare, is_denied);
        jobs := 0;
        if shared.jobs > 0 then
            started := evenkeel._start_jobs(claimer, next, shared.quotas, admitted.weights);
            claimer := started.claimer;
            jobs := coalesce(cardinality(started.ids), 0);
            ids := ids || started.ids;
            want := want - jobs;
            if jobs < shared.jobs or claimer.asleep <> '{}' or not next.are_plain or admitted.weights is not null or admitted.rates is not null then
                settled := evenkeel._charge_accounts(claimer, round.vtime, next, admitted, shared.quotas, jobs < shared.jobs, started);
                claimer := settled.claimer;
                has_moved := has_moved or started.has_set_aside is true or settled.dry > 0;
                shared.is_sated := settled.dry = cardinality(next.keys) and next.bound = 'infinity' or shared.is_sated and jobs = shared.jobs;
                shared.seen := case when started.has_set_aside is not true then shared.seen end;
            end if;
            if started.batches is not null and jobs > 0 then
                ridden := evenkeel._start_riders(claimer, q, round.vtime, started.batches, admitted.rates is not null, rate_room - cardinality(ids));
                claimer := ridden.claimer;
                ids := ids || ridden.ids;
                want := least(want, rate_room - cardinality(ids));
            end if;
            if started.cut_key is not null then
                if started.cut_key = any(next.ring_keys) then
                    round.next_key := started.cut_key;
                    round.vtime := round.vtime + coalesce(cardinality(array_positions(started.groups, started.cut_key)), 0);
                end if;
                claimer.has_more := true;
                exit;
            end if;
        end if;
        round := shared.round;
        spare := spare - jobs;
        -- Groups that ran dry may have left some of it after all.
        is_denied := shared.is_denied and spare <= 0;
        exit when want = 0 or (shared.is_sated and not claimer.has_mail);

        passed := case when jobs = 0 then passed || shared.seen else passed end;
        has_moved := has_moved or jobs > 0 or shared.seen is not null or claimer.has_mail;
        if round.next_key = '' then
            if not has_moved then
                exit when next.means is null or is_denied;
                -- The ring had nothing to start, so the present moves on to the first group in debt.
                round.vtime := round.vtime + greatest(ceil((select min(t.lead) from unnest(next.turns) t)) - 1, 0);
            end if;
            has_moved := false;
        end if;
    end loop;

    -- Time that nobody else wants is not charged.
    round.rivals_since := case when has_rivals and (want = 0 or is_denied or claimer.has_more) then coalesce(round.rivals_since, claimer.now) end;
    -- Virtual time matters only to accounts that have one.
    if round.next_key <> at_first.next_key or (round.rivals_since is null) <> (at_first.rivals_since is null)
        or (round.vtime <> at_first.vtime and (claimer.has_order or claimer.any_left_ring or round.next_key <> ''))
    then
        update evenkeel._round r set vtime = round.vtime, next_key = round.next_key, rivals_since = round.rivals_since,
            horizon = case when round.next_key <> '' then coalesce(round.horizon, pg_sequence_last_value('evenkeel._job_id')) end
        where r.book = round.book and r.kinds_hash = round.kinds_hash;
    end if;
end $$;

-- The ring's next `most` groups and the first `most` of the order, sorted by their turns. No group that is left out has a turn before
-- `bound`. `ring_end` is the cursor after these groups. They are plain if a start changes nothing in their accounts.
create or replace function evenkeel._next_turns(
    claimer evenkeel._claimer, round evenkeel._round, most int, passed text[], only_quiet boolean,
    out turns evenkeel._turn[], out keys text[], out ring_keys text[], out means jsonb, out bound float8, out ring_end text,
    out are_plain boolean, out have_flows boolean
)
language plpgsql as $$
declare
    ordered record;
begin
    -- A group that came after the round began waits for the next, so new groups cannot keep one from ending.
    select array_agg((a.ctid, a.group_key, a.lane, a.priority, a.floor, a.is_lone, null, null, null)::evenkeel._turn),
        coalesce(array_agg(a.group_key), '{}'), not bool_or(a.is_lone), bool_or(a.lane is null)
    into turns, ring_keys, are_plain, have_flows
    from (
        select a.ctid, a.* from evenkeel._account a
        where a.book = claimer.book and a.pool = claimer.pool and a.vtime is null and a.group_key >= round.next_key
            and a.since <= coalesce(round.horizon, a.since) and (not claimer.is_partial or evenkeel._has_kinds(a, claimer.kinds))
        order by a.pool, a.group_key limit most
    ) a;
    keys := ring_keys;
    -- No key lies between a key and that key followed by chr(1).
    ring_end := coalesce(keys[most] || chr(1), '');
    bound := case when ring_end <> '' then 0 when round.next_key = '' then float8 'infinity' else 0.999 end;

    if claimer.has_order then
        select array_agg(a.turn) as turns, array_agg((a.turn).key) as keys, array_agg((a.turn).mean::text) as means,
            count(*) filter (where (a.turn).lead <= 0)::int as lagging, bool_or((a.turn).lane is null) as have_flows
        into ordered from (
            select a.turn from (
                select (a.ctid, a.group_key, a.lane, a.priority, a.floor, a.is_lone,
                    evenkeel._first_start(a.vtime - round.vtime, evenkeel._charge_of(a.mean, a.weight)), a.mean, a.is_quiet)::evenkeel._turn as turn, a.vtime
                from evenkeel._account a
                where a.book = claimer.book and a.wake_at is null and a.pool = claimer.pool and a.vtime is not null and a.has_jobs
                    and a.vtime <= case when bound = 0 and not only_quiet then round.vtime else 'infinity' end
                    and (a.group_key = any(passed)) is not true and (a.is_quiet or not only_quiet)
                    and (not claimer.is_partial or evenkeel._has_kinds(a, claimer.kinds))
                order by a.wake_at, a.vtime limit most
            ) a order by (a.turn).lead, a.vtime
        ) a;
        if ordered.keys is not null then
            turns := ordered.turns[:ordered.lagging] || turns || ordered.turns[ordered.lagging + 1:];
            keys := ordered.keys[:ordered.lagging] || keys || ordered.keys[ordered.lagging + 1:];
            means := jsonb_object(ordered.keys, ordered.means);
            bound := least(bound, case when ordered.keys[most] is not null then greatest((ordered.turns[most]).lead, 0) end);
            are_plain := false;
            have_flows := have_flows or ordered.have_flows;
        end if;
    end if;
end $$;

-- How many jobs each of these groups may start, and where the round then stands. Each group offers a start at its own virtual
-- time, and one more for each charge after that. The earliest offers win. `seen` are the groups of the order whose offers came up.
--
-- Past `spare`, only a group's first job on this worker may start. Once that has denied a group its turn, those behind it must not
-- take the slot either, or it would never get a second. A quiet group, which had run dry, may.
create or replace function evenkeel._share_slots(
    inout round evenkeel._round, next record, admitted record, want int, spare int, inout is_denied boolean,
    out quotas int[], out jobs int, out is_sated boolean, out seen text[]
)
language plpgsql as $$
declare
    size int := cardinality(next.keys);
    won record;
    -- The latest offers that won: of any group that was due, and of the ring. The last winner, if the ring's turn stops there.
    due_at float8;
    ring_at float8;
    last_key text;
begin
    if next.means is null and 0 < all(admitted.rooms) and (size >= want or 1 = all(admitted.rooms))
        and (least(size, want) <= spare or (0 < any(admitted.on_worker)) is not true)
    then
        -- What the offers come to when the ring's groups get one job each.
        jobs := least(size, want);
        quotas := array_fill(1, array[jobs]);
        last_key := next.keys[jobs];
        ring_at := case when jobs > 0 then 0 end;
        is_sated := size <= want and next.bound = 'infinity';
    elsif next.means is null and size = 1 and next.bound = 'infinity' then
        -- And when one group has the queue to itself.
        jobs := least(admitted.rooms[1], want, case when next.keys[1] <> '' then greatest(spare, 1 - coalesce(admitted.on_worker[1], 0), 0) end);
        is_denied := is_denied or jobs < least(admitted.rooms[1], want);
        quotas := array[jobs];
        ring_at := nullif(jobs, 0) - 1;
        is_sated := true;
    else
        won := evenkeel._take_offers(next.turns, admitted.rooms, admitted.weights, admitted.on_worker, next.bound, want, spare, is_denied);
        quotas := won.quotas;
        jobs := won.jobs;
        is_denied := won.is_denied;
        is_sated := won.is_sated;
        seen := won.seen;
        due_at := won.due_at;
        ring_at := won.ring_at;
        last_key := won.last_key;
    end if;

    if jobs = want and last_key is not null and (last_key <> next.ring_keys[cardinality(next.ring_keys)] or next.ring_end <> '') then
        round.vtime := round.vtime + ring_at;
        round.horizon := case when ring_at = 0 then round.horizon end;
        round.next_key := last_key || chr(1);
    elsif jobs = want and ring_at is null and coalesce(due_at, 0) <= 0 then
        -- Groups that lag have taken all, and the ring has yet to have its turn.
        return;
    elsif next.ring_end <> '' then
        round.next_key := next.ring_end;
    else
        round := evenkeel._next_round(round, greatest(ceil(due_at), ring_at + 1, (round.next_key <> '')::int));
    end if;
end $$;

create or replace function evenkeel._next_round(inout round evenkeel._round, ticks float8)
language plpgsql immutable as $$
begin
    round.vtime := round.vtime + ticks;
    round.horizon := null;
    round.next_key := '';
end $$;

create or replace function evenkeel._take_offers(
    turns evenkeel._turn[], rooms int[], weights int[], on_worker int[], bound float8, want int, spare int, inout is_denied boolean,
    out quotas int[], out jobs int, out is_sated boolean, out seen text[], out due_at float8, out ring_at float8, out last_key text
)
language plpgsql as $$
declare
    -- The further offers of groups that have won, in order: their times, and whose they are.
    ats float8[] := '{}';
    whose int[] := '{}';
    fresh int := 1;
    place int;
    turn evenkeel._turn;
    at float8;
    charge float8;
    behind int;
begin
    quotas := array_fill(0, array[cardinality(rooms)]);
    jobs := 0;
    is_sated := bound = 'infinity';
    while jobs < want and (fresh <= cardinality(rooms) or ats <> '{}') loop
        turn := turns[fresh];
        at := coalesce(turn.lead, 0);
        if ats[1] < at or turn.key is null then
            at := ats[1];
            place := whose[1];
            turn := turns[place];
            ats := ats[2:];
            whose := whose[2:];
        else
            place := fresh;
            fresh := fresh + 1;
            seen := case when turn.lead <= bound or (turn.lead is not null and rooms[place] = 0) then seen || turn.key else seen end;
            continue when rooms[place] = 0;
        end if;
        exit when at > bound and not is_denied;
        if (jobs >= spare and turn.key <> '' and quotas[place] + coalesce(on_worker[place], 0) > 0) or (is_denied and not turn.is_quiet) then
            is_denied := true;
            is_sated := false;
            continue;
        end if;

        jobs := jobs + 1;
        quotas[place] := quotas[place] + 1;
        due_at := case when is_denied then due_at else greatest(due_at, at) end;
        if turn.lead is null and (quotas[place] = 1 or coalesce(weights[place], 1) = 1) then
            ring_at := at;
            last_key := turn.key;
        elsif at > ring_at then
            last_key := null;
        end if;
        if quotas[place] < rooms[place] and not turn.is_lone then
            charge := evenkeel._charge_of(turn.mean, coalesce(weights[place], 1));
            at := evenkeel._charged_from(turn.lead, charge) + quotas[place] * charge;
            behind := width_bucket(at, ats);
            ats := ats[:behind] || at || ats[behind + 1:want];
            whose := whose[:behind] || place || whose[behind + 1:want];
        end if;
    end loop;
end $$;

-- Whether a group with jobs of these kinds is in the ring, or is awake in the order.
create or replace function evenkeel._has_turns(book bigint, pool int, kinds text[]) returns boolean
language plpgsql stable as $$
begin
    return coalesce(
        (select true from evenkeel._account a where a.book = $1 and a.pool = $2 and a.vtime is null and evenkeel._has_kinds(a, kinds)
            order by a.group_key limit 1),
        (select true from evenkeel._account a where a.book = $1 and a.wake_at is null and a.pool = $2 and a.vtime is not null and a.has_jobs
            and evenkeel._has_kinds(a, kinds) order by a.wake_at, a.vtime limit 1),
        false);
end $$;

create or replace function evenkeel._has_kinds(account evenkeel._account, kinds text[]) returns boolean
language sql stable as $$
    select case when account.lane is not null then account.kind = any(kinds)
        else evenkeel._has_flow_of(account.book, account.pool, account.group_key, kinds) end
$$;

create or replace function evenkeel._has_flow_of(book bigint, pool int, group_key text, kinds text[]) returns boolean
language plpgsql stable as $$
begin
    return (select true from evenkeel._flows_of(book, pool, group_key) f where f.kind = any(kinds) limit 1) is true;
end $$;
