-- Groups share the slots by virtual time. A start costs its group the job's expected time over its weight, the job's end
-- corrects that, and a slot goes to the group that has spent least. `_round.vtime` is the present, and nobody lags it by
-- more than a tick, so rest earns no credit.
--
-- Writing each group's time at each turn would cost more than a short job does. So a group whose every start costs just one tick
-- has no row for it: it is in the ring, `_turn`, which claims go round in the order of the keys, a round for each tick. Any other
-- group has an `_account`, and so has one that sleeps. A group with a ready job is always in one of the two.
create or replace function evenkeel._take_turns(
    inout claimer evenkeel._claimer, q evenkeel._queue, round evenkeel._round, want int, spare int, out ids bigint[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    at_first evenkeel._round := round;
    groups record;
    admitted record;
    shared record;
    started record;
    -- Accounts that get nothing more from this claim.
    passed text[] := '{}';
    blocked int := 0;
    sleepers int := 0;
    is_denied boolean := false;
    has_rivals boolean := false;
    has_moved boolean := true;
    is_done boolean := false;
    now timestamptz;
begin
    for pass in 1 .. 64 loop
        if round.next_key = '' then
            is_done := not has_moved;
            has_moved := false;
        end if;
        exit when is_done or sleepers >= 4096 or claimer.bytes_left <= 0;

        -- Looking further ahead after each blocked group keeps the number of passes small.
        groups := evenkeel._next_groups(claimer, round, want + 1 + least(blocked, 2048), passed, is_denied);
        has_rivals := has_rivals or cardinality(groups.keys) > 1 or round.next_key <> '';
        now := clock_timestamp();
        admitted := evenkeel._admit(q, groups.keys, now, claimer.worker_id, claimer.group_slots);

        -- The order is stale if a group turns out to have a weight, or to owe for a job that runs late.
        if 1 < any(admitted.weights[groups.accounts + 1:]) then
            perform evenkeel._open_accounts(claimer, round.vtime, array(
                select g.key from unnest(groups.keys, admitted.weights) g(key, weight) where g.weight > 1), null);
            select true, true into claimer.has_accounts, has_moved;
            continue;
        elsif round.rivals_since is not null and (admitted.slow_keys is not null or '' = any(groups.keys)) then
            if evenkeel._charge_overruns(claimer, round, admitted.slow_keys || case when '' = any(groups.keys) then '{""}'::text[] end) then
                select true, true into claimer.has_accounts, has_moved;
                continue;
            end if;
        end if;
        if 0 = any(admitted.rooms) then
            blocked := blocked + cardinality(array_positions(admitted.rooms, 0));
            if admitted.slow_keys is not null or array_remove(admitted.held_untils, null) <> '{}' then
                sleepers := sleepers + evenkeel._put_to_sleep(claimer, round.vtime, groups.keys, admitted);
                claimer.has_accounts := claimer.has_accounts or sleepers > 0;
            end if;
        end if;

        shared := evenkeel._share_out(round, groups, admitted, want, spare, is_denied);
        started := evenkeel._start(claimer, shared.keys, shared.quotas, groups.keys[:groups.accounts], groups.means);
        claimer := started.claimer;
        if started.dry_keys is not null or (started.ids is not null and (groups.accounts > 0 or admitted.rates is not null)) then
            claimer := evenkeel._settle_turns(claimer, round.vtime, groups, admitted, started, now);
        end if;
        if started.cut_key is null then
            round := shared.round;
        elsif started.cut_key = any(groups.keys[groups.accounts + 1:]) then
            round.next_key := started.cut_key;
        end if;

        ids := ids || started.ids;
        want := want - coalesce(cardinality(started.ids), 0);
        spare := spare - coalesce(cardinality(started.ids), 0);
        is_denied := shared.is_denied;
        if started.has_moved then
            has_moved := true;
        elsif shared.seen_accounts is not null then
            passed := passed || shared.seen_accounts;
            has_moved := true;
        end if;
        is_done := want = 0 or (shared.is_sated and cardinality(started.ids) = shared.jobs and not claimer.has_flows) is true
            or (groups.bound = 'infinity' and not has_moved);
        exit when is_done;
    end loop;
    claimer.has_more := claimer.has_more or not is_done;

    -- Time that nobody else wants is not charged.
    round.rivals_since := case when has_rivals and (want = 0 or is_denied or not is_done) then coalesce(round.rivals_since, now) end;
    if round is distinct from at_first then
        update evenkeel._round r set vtime = round.vtime, next_key = round.next_key, rivals_since = round.rivals_since,
            horizon = case when round.next_key <> '' then coalesce(round.horizon, pg_sequence_last_value('evenkeel._job_id')) end
        where r.queue_id = round.queue_id and r.kinds_hash = round.kinds_hash;
    end if;
end $$;

-- The first `most` accounts, and then the ring's next groups. Of each account it gives how far it is ahead of the present, in ticks,
-- and its jobs' mean time. No group that is left out has a turn before `bound`. `ring_end` is the cursor after these groups, and
-- `places` are the ring's rows that were read.
create or replace function evenkeel._next_groups(
    claimer evenkeel._claimer, round evenkeel._round, most int, passed text[], only_quiet boolean,
    out keys text[], out accounts int, out leads float8[], out means real[], out quiets boolean[],
    out bound float8, out ring_end text, out places tid[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    depth int := most;
    lanes int;
    last_whole text;
    known text[];
    account_keys text[];
begin
    -- Each enqueue adds a row to the ring, so a lane can have many. They are deleted as they are met.
    loop
        select array_agg(t.ctid), array_agg(distinct t.group_key), count(distinct t.lane), min(t.group_key) filter (where t.place = depth)
        into places, keys, lanes, last_whole
        from unnest(claimer.streams) s(stream), lateral (
            select t.ctid, t.lane, t.group_key, row_number() over () as place
            from (
                select t.ctid, t.* from evenkeel._turn t
                where t.lane between evenkeel._lane(s.stream, round.next_key) and evenkeel._past(s.stream)
                    -- A group with only later jobs waits for the next round, so new groups cannot keep one from ending.
                    and t.job_id <= coalesce(round.horizon, 9223372036854775807)
                order by t.lane, t.job_id limit depth
            ) t
        ) t;
        exit when last_whole is null or 2 * lanes > cardinality(places) or depth > most;
        depth := most + 1024;
    end loop;
    if lanes < cardinality(places) then
        delete from evenkeel._turn t where t.ctid = any(array(
            select unnest(places) except (
                select distinct on (first.lane) first.ctid from evenkeel._turn first where first.ctid = any(places) order by first.lane, first.job_id)));
    end if;
    -- No key lies between a key and that key followed by chr(1).
    ring_end := case when last_whole is null and coalesce(cardinality(keys), 0) <= most then ''
        else keys[least(most, array_position(keys, last_whole))] || chr(1) end;
    keys := coalesce(keys[:least(most, array_position(keys, last_whole))], '{}');
    bound := case when ring_end <> '' then 0 when round.next_key <> '' then 0.999 else float8 'infinity' end;
    accounts := 0;

    while claimer.has_accounts loop
        select count(*), array_agg(a.group_key), array_agg(a.vtime - round.vtime), array_agg(a.mean), array_agg(a.is_quiet), array(
            select a.group_key from evenkeel._account a where a.queue_id = claimer.queue_id and a.group_key = any(keys) and a.pool + 0 = claimer.pool)
        into accounts, account_keys, leads, means, quiets, known
        from (
            select * from evenkeel._account a
            where a.queue_id = claimer.queue_id and a.pool = claimer.pool and a.wake_at is null
                and a.streams && claimer.streams and a.group_key <> all(passed) and (a.is_quiet or not only_quiet)
            order by a.vtime limit most
        ) a;
        exit when known = '{}';
        perform evenkeel._open_accounts(claimer, round.vtime, known, null);
        keys := array(select k.key from unnest(keys) k(key) where k.key <> all(known));
    end loop;
    if accounts > 0 then
        keys := account_keys || keys;
        bound := least(bound, case when accounts = most then greatest(leads[most], 0) end);
    end if;
end $$;

-- How many jobs each of these groups may start, and where the round then stands. Each group offers a start at its own virtual
-- time, and one more for each charge after that. The earliest offers win.
--
-- Past `spare`, only a group's first job on this worker may start. Once that has denied a group its turn, those behind it must not
-- take the slot either, or it would never get a second. A quiet group, which had run dry, may.
create or replace function evenkeel._share_out(
    inout round evenkeel._round, groups record, admitted record, want int, spare int, inout is_denied boolean,
    out keys text[], out quotas int[], out jobs int, out is_sated boolean, out seen_accounts text[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    size int := cardinality(groups.keys);
    -- No offer is later than this, at which there would be enough if every group had room.
    level float8 := 0;
    -- The latest offers that won: of any group that was due, and of the ring.
    due_at float8;
    ring_at float8;
    -- The last winner, if that is of the ring.
    last_key text;
begin
    if groups.accounts = 0 and 0 < all(admitted.rooms) and (size >= want or 1 = all(admitted.rooms))
        and (least(size, want) <= spare or (0 < any(admitted.on_worker)) is not true)
    then
        -- What the query below comes to when the ring's groups get one job each.
        jobs := least(size, want);
        keys := groups.keys[:jobs];
        quotas := array_fill(1, array[jobs]);
        last_key := keys[jobs];
        ring_at := case when jobs > 0 then 0 end;
        is_sated := size <= want;
    else
        with offering as materialized (
            select g.*, g.place > groups.accounts as is_in_ring, c.charge, coalesce(evenkeel._first_start(g.lead, c.charge), 0) as first_at
            from unnest(groups.keys, admitted.rooms, admitted.on_worker, admitted.weights, groups.leads, groups.means, groups.quiets)
                    with ordinality g(key, room, on_worker, weight, lead, mean, is_quiet, place),
                lateral (select evenkeel._charge_of(g.mean, g.weight) as charge) c
        ), enough as materialized (
            select least(groups.bound, min(g.at)) as at
            from (
                select (want + sum(g.first_at / g.charge) over earlier) / sum(1 / g.charge) over earlier as at
                from offering g where g.room > 0 window earlier as (order by g.first_at)
            ) g
        ), offers as (
            select o.*, o.rank <= spare or o.is_first as fits, is_denied or bool_or(o.rank > spare and not o.is_first) over (order by o.rank) as is_late
            from (
                select o.*, o.key = '' or o.earlier + coalesce(o.on_worker, 0) = 0 as is_first, o.first_at + o.earlier * o.charge as at,
                    row_number() over (order by o.first_at + o.earlier * o.charge, o.place) as rank
                from (
                    select g.*, generate_series(0, least(g.room - 1, want, floor((enough.at - g.first_at) / g.charge))::int) as earlier
                    from enough, offering g where g.room > 0 and g.first_at <= enough.at
                ) o
            ) o
        ), won as materialized (
            select * from offers o where o.fits and (not o.is_late or o.is_quiet is not false) order by o.rank limit want
        )
        select array_agg(w.key order by w.rank), array_agg(w.jobs order by w.rank), coalesce(sum(w.jobs), 0), max(w.due_at), max(w.ring_at),
            (array_agg(case when w.ring_at is not null then w.key end order by w.last_rank desc))[1], (select enough.at from enough),
            is_denied or exists (select from offers o where o.is_late and o.rank <= greatest(want, spare)),
            coalesce(sum(w.jobs), 0) = (select sum(g.room) from offering g),
            (select array_agg(g.key) from enough, offering g where not g.is_in_ring and (g.room = 0 or g.first_at <= enough.at))
        into keys, quotas, jobs, due_at, ring_at, last_key, level, is_denied, is_sated, seen_accounts
        from (
            select w.key, count(*)::int as jobs, min(w.rank) as rank, max(w.rank) as last_rank,
                max(w.at) filter (where not w.is_late) as due_at, max(w.at) filter (where w.is_in_ring) as ring_at
            from won w group by w.key
        ) w;
    end if;
    is_sated := is_sated and groups.bound = 'infinity';

    if jobs = want and last_key is not null and (last_key <> groups.keys[size] or groups.ring_end <> '') then
        round.vtime := round.vtime + ring_at;
        round.horizon := case when ring_at = 0 then round.horizon end;
        round.next_key := last_key || chr(1);
    elsif level < 0 or (jobs = want and ring_at is null and coalesce(due_at, 0) <= 0) then
        -- Accounts that lag have taken all, and the ring has yet to have its turn.
        return;
    elsif groups.ring_end <> '' then
        round.next_key := groups.ring_end;
    else
        round.vtime := round.vtime + greatest(ceil(due_at), ring_at + 1, (round.next_key <> '')::int);
        round.horizon := null;
        round.next_key := '';
    end if;
end $$;

-- Whether a group of these streams is in the ring, or has an account that is awake.
create or replace function evenkeel._has_turns(queue_id int, streams bytea[]) returns boolean
language sql stable as $$
    select exists (
        select from unnest(streams) s(stream), lateral (
            select from evenkeel._turn t where t.lane between s.stream and evenkeel._past(s.stream) order by t.lane limit 1
        ) t
    ) or (select true from evenkeel._account a where a.queue_id = $1 and a.wake_at is null and a.streams && $2 order by a.pool, a.vtime limit 1) is true
$$;

-- The round of the claimers that serve these kinds. Each set of kinds has its own cursor, so that no worker moves it past a group
-- that only another can serve. Sets that overlap vie for the same slots, and are one pool with one virtual time.
create or replace function evenkeel._join_pool(queue_id int, kinds_hash bigint, kinds text[]) returns evenkeel._round
language plpgsql as $$
#variable_conflict use_variable
declare
    round evenkeel._round := (select r from evenkeel._round r where r.queue_id = queue_id and r.kinds_hash = kinds_hash);
    pools bigint[] := array(
        select (select p.pool from evenkeel._pooled_kind p where p.queue_id = queue_id and p.kind = k.kind) from unnest(kinds) k(kind)
        union select round.pool where round.pool is not null order by 1);
    pool bigint := coalesce(pools[1], kinds_hash);
begin
    if pools = array[round.pool] and round.pool is not null then
        return round;
    end if;
    -- The other pools' accounts are in another virtual time, so their groups begin anew.
    with closed as (delete from evenkeel._account a where a.queue_id = queue_id and a.pool = any(pools[2:]) returning a.*)
    insert into evenkeel._turn select evenkeel._lane(unnest(a.streams), a.group_key), 0, a.group_key from closed a;
    update evenkeel._pooled_kind p set pool = pool where p.queue_id = queue_id and p.pool = any(pools[2:]);
    insert into evenkeel._pooled_kind select queue_id, unnest(kinds), pool on conflict do nothing;
    insert into evenkeel._round (queue_id, kinds_hash, pool) values (queue_id, kinds_hash, pool) on conflict do nothing;
    update evenkeel._round r set pool = case when r.pool = any(pools) then pool else r.pool end,
        has_siblings = exists (select from evenkeel._round other where other.queue_id = queue_id and other.kinds_hash <> r.kinds_hash)
    where r.queue_id = queue_id;
    return (select r from evenkeel._round r where r.queue_id = queue_id and r.kinds_hash = kinds_hash);
end $$;
