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
    settled record;
    jobs int;
    -- Accounts that get nothing more from this claim.
    passed text[];
    blocked int := 0;
    -- Groups that it has given an account, or put to sleep.
    moved int := 0;
    is_denied boolean := false;
    has_rivals boolean := false;
    -- Whether anything has changed since the ring last began a round in this claim.
    has_moved boolean := round.next_key <> '';
begin
    for pass in 0 .. 64 loop
        if pass = 64 or moved >= 4096 then
            claimer.has_more := true;
            exit;
        end if;
        -- Looking further ahead after each blocked group keeps the number of passes small.
        groups := evenkeel._next_groups(claimer, round, want + 1 + least(blocked, 2048), passed, is_denied);
        has_rivals := has_rivals or groups.keys[2] is not null or round.next_key <> '';
        claimer.now := clock_timestamp();
        admitted := evenkeel._admit(q, groups.keys, claimer.now, claimer.worker_id, claimer.group_slots);

        if admitted.weights is not null or admitted.running is not null or (round.rivals_since is not null and '' = any(groups.keys)) then
            if evenkeel._reorder_groups(claimer, round, groups, admitted) then
                claimer.has_accounts := true;
                blocked := blocked + cardinality(groups.keys) - groups.accounts;
                moved := moved + cardinality(groups.keys) - groups.accounts;
                continue;
            elsif 0 = any(admitted.rooms) then
                blocked := blocked + cardinality(array_positions(admitted.rooms, 0));
                moved := moved + evenkeel._put_to_sleep(claimer, round.vtime, groups.keys, admitted);
                claimer.has_accounts := claimer.has_accounts or moved > 0;
            end if;
        end if;

        shared := evenkeel._share_out(round, groups, admitted, want, spare, is_denied);
        is_denied := shared.is_denied;
        jobs := 0;
        if shared.jobs > 0 then
            started := evenkeel._start(claimer, shared.keys, shared.quotas, groups.account_keys, groups.means);
            claimer := started.claimer;
            jobs := coalesce(cardinality(started.ids), 0);
            ids := ids || started.ids;
            want := want - jobs;
            if groups.lone_places is not null then
                delete from evenkeel._turn t where t.ctid = any(groups.lone_places) and t.job_id + 0 = any(started.ids);
            end if;
            if jobs < shared.jobs or groups.accounts > 0 or admitted.rates is not null then
                settled := evenkeel._settle_turns(claimer, round.vtime, groups, admitted, shared.keys, started);
                claimer := settled.claimer;
                has_moved := has_moved or started.has_set_aside is true or settled.dry_keys is not null;
                shared.seen_accounts := case when started.has_set_aside is not true then shared.seen_accounts end;
                if started.cut_key is not null then
                    if started.cut_key = any(groups.keys[groups.accounts + 1:]) then
                        round.next_key := started.cut_key;
                        round.vtime := round.vtime + coalesce(cardinality(array_positions(started.groups, started.cut_key)), 0);
                    end if;
                    claimer.has_more := true;
                    exit;
                end if;
            end if;
        end if;
        round := shared.round;
        exit when want = 0 or (shared.is_sated and jobs = shared.jobs);

        spare := spare - jobs;
        -- Groups that ran dry may have left some of it after all.
        is_denied := is_denied and spare <= 0;
        passed := case when jobs = 0 then passed || shared.seen_accounts else passed end;
        has_moved := has_moved or jobs > 0 or shared.seen_accounts is not null;
        if round.next_key = '' then
            if not has_moved then
                exit when groups.accounts = 0 or is_denied;
                -- The ring had nothing to start, so the present moves on to the first account in debt.
                round.vtime := round.vtime + greatest(ceil(groups.leads[1]) - 1, 0);
            end if;
            has_moved := false;
        end if;
    end loop;

    -- Time that nobody else wants is not charged.
    round.rivals_since := case when has_rivals and (want = 0 or is_denied or claimer.has_more) then coalesce(round.rivals_since, claimer.now) end;
    -- Virtual time matters only to accounts.
    if round.next_key <> at_first.next_key or (round.rivals_since is null) <> (at_first.rivals_since is null)
        or (round.vtime <> at_first.vtime and (claimer.has_accounts or round.next_key <> ''))
    then
        update evenkeel._round r set vtime = round.vtime, next_key = round.next_key, rivals_since = round.rivals_since,
            horizon = case when round.next_key <> '' then coalesce(round.horizon, pg_sequence_last_value('evenkeel._job_id')) end
        where r.queue_id = round.queue_id and r.kinds_hash = round.kinds_hash;
    end if;
end $$;

-- The first `most` accounts, and then the ring's next groups. Of each account it gives how far it is ahead of the present, in ticks,
-- and its jobs' mean time. No group that is left out has a turn before `bound`. `ring_end` is the cursor after these groups, and
-- `lone_places` are their rows that go once their job has started.
create or replace function evenkeel._next_groups(
    claimer evenkeel._claimer, round evenkeel._round, most int, passed text[], only_quiet boolean,
    out keys text[], out accounts int, out account_keys text[], out leads float8[], out means real[], out quiets boolean[],
    out bound float8, out ring_end text, out lone_places tid[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    known text[];
    whole int := most;
    rows int;
begin
    select coalesce(array_agg(distinct t.group_key), '{}'), count(*), array_agg(t.ctid) filter (where t.is_lone), 0
    into keys, rows, lone_places, accounts
    from evenkeel._ring_from(claimer.streams, round.next_key, round.horizon, most) t;
    if cardinality(keys) < rows then
        select *, null into keys, whole, lone_places from evenkeel._compact_ring(claimer.streams, round, most);
    end if;
    if cardinality(keys) < whole then
        ring_end := '';
        bound := case when round.next_key = '' then float8 'infinity' else 0.999 end;
    else
        keys := keys[:whole];
        -- No key lies between a key and that key followed by chr(1).
        ring_end := keys[whole] || chr(1);
        bound := 0;
    end if;

    while claimer.has_accounts loop
        select count(*), array_agg(a.group_key), array_agg(a.vtime - round.vtime), array_agg(a.mean), array_agg(a.is_quiet), array(
            select k.key from unnest(keys) k(key), evenkeel._account_of(claimer.queue_id, k.key, claimer.pool))
        into accounts, account_keys, leads, means, quiets, known
        from (
            select * from evenkeel._account a
            where a.queue_id = claimer.queue_id and a.pool = claimer.pool and a.wake_at is null
                and a.streams && claimer.streams and (a.group_key = any(passed)) is not true and (a.is_quiet or not only_quiet)
            order by a.vtime limit most
        ) a;
        exit when known = '{}';
        perform evenkeel._open_accounts(claimer, round.vtime, known, null);
        keys := array(select k.key from unnest(keys) k(key) where k.key not in (select unnest(known)));
    end loop;
    if accounts > 0 then
        keys := account_keys || keys;
        bound := least(bound, case when accounts = most then greatest(leads[most], 0) end);
    end if;
end $$;

-- The ring's next rows in each stream. A group with only later jobs waits for the next round, so new groups cannot keep one from ending.
create or replace function evenkeel._ring_from(streams bytea[], next_key text, horizon bigint, most int)
returns table (ctid tid, group_key text, is_lone boolean)
language sql stable as $$
    select t.ctid, t.group_key, t.is_lone from (select unnest(streams)) s(stream), lateral (
        select t.ctid, t.group_key, t.is_lone from evenkeel._turn t
        where t.lane between evenkeel._lane(s.stream, next_key) and evenkeel._past(s.stream) and t.job_id <= coalesce(horizon, 9223372036854775807)
        order by t.lane, t.job_id limit most
    ) t
$$;

-- Each enqueue adds a row to the ring, so a lane can have many. This deletes those that were met, and reads further if they hide
-- most groups. Of the `keys` that it then knows, the first `whole` leave none out.
create or replace function evenkeel._compact_ring(streams bytea[], round evenkeel._round, most int, out keys text[], out whole int)
language plpgsql as $$
declare
    depth int;
    rows int;
    surplus tid[];
    heirs tid[];
    last_key text;
begin
    foreach depth in array array[most, most + 1024] loop
        select array_agg(distinct t.group_key), count(*), array_agg(t.ctid) filter (where t.is_surplus),
            array_agg(t.ctid) filter (where t.is_lone and t.has_more and t.is_surplus is not true), min(t.group_key) filter (where t.place = depth)
        into keys, rows, surplus, heirs, last_key
        from unnest(streams) s(stream), lateral (
            select t.*, row_number() over () as place, t.group_key = lag(t.group_key) over () as is_surplus,
                t.group_key = lead(t.group_key) over () as has_more
            from evenkeel._ring_from(array[s.stream], round.next_key, round.horizon, depth) t
        ) t;
        exit when last_key is null or surplus is null or 2 * cardinality(surplus) < rows;
    end loop;
    keys := coalesce(keys, '{}');
    whole := least(most, array_position(keys, last_key));
    if surplus is not null then
        with deleted as (delete from evenkeel._turn t where t.ctid = any(surplus))
        update evenkeel._turn t set is_lone = false where t.ctid = any(heirs);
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
    elsif groups.accounts = 0 and size = 1 and groups.bound = 'infinity' then
        -- And when one group has the queue to itself.
        jobs := least(admitted.rooms[1], want, case when groups.keys[1] <> '' then greatest(spare, 1 - coalesce(admitted.on_worker[1], 0), 0) end);
        is_denied := is_denied or jobs < least(admitted.rooms[1], want);
        keys := groups.keys;
        quotas := array[jobs];
        ring_at := nullif(jobs, 0) - 1;
        is_sated := true;
    else
        with offering as materialized (
            select g.*, g.place > groups.accounts as is_in_ring, c.charge, coalesce(evenkeel._first_start(g.lead, c.charge), 0) as first_at
            from unnest(groups.keys, admitted.rooms, admitted.on_worker, admitted.weights, groups.leads, groups.means, groups.quiets)
                    with ordinality g(key, room, on_worker, weight, lead, mean, is_quiet, place),
                lateral (select evenkeel._charge_of(g.mean, coalesce(g.weight, 1)) as charge) c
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
                    select g.*, generate_series(0, least(g.room - 1, want, greatest(floor((enough.at - g.first_at) / g.charge), 0))::int) as earlier,
                        g.first_at <= enough.at as is_due
                    from enough, offering g where g.room > 0 and (g.first_at <= enough.at or g.is_quiet)
                ) o
            ) o
        ), won as materialized (
            select * from offers o where o.fits and case when o.is_late then o.is_quiet is not false else o.is_due end order by o.rank limit want
        )
        select array_agg(w.key order by w.rank), array_agg(w.jobs order by w.rank), coalesce(sum(w.jobs), 0), max(w.due_at), max(w.ring_at),
            (array_agg(case when w.ring_at is not null then w.key end order by w.last_rank desc))[1], (select enough.at from enough),
            is_denied or exists (select from offers o where o.is_late and o.rank <= greatest(want, spare)),
            coalesce(sum(w.jobs), 0) = (select sum(g.room) from offering g),
            (select array_agg(g.key) from enough, offering g where not g.is_in_ring and (g.room = 0
                or case when exists (select from won) then g.key in (select won.key from won) else g.first_at <= enough.at end))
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
language plpgsql stable as $$
begin
    return exists (select from evenkeel._ring_from(streams, '', null, 1))
        or (select true from evenkeel._account a where a.queue_id = $1 and a.wake_at is null and a.streams && $2 order by a.pool, a.vtime limit 1) is true;
end $$;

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
    with closed as (delete from evenkeel._account a where pools[2] is not null and a.queue_id = queue_id and a.pool = any(pools[2:]) returning a.*)
    insert into evenkeel._turn select evenkeel._lane(unnest(a.streams), a.group_key), 0, a.group_key from closed a;
    update evenkeel._pooled_kind p set pool = pool where p.queue_id = queue_id and p.pool = any(pools[2:]);
    insert into evenkeel._pooled_kind select queue_id, unnest(kinds), pool on conflict do nothing;
    insert into evenkeel._round (queue_id, kinds_hash, pool) values (queue_id, kinds_hash, pool) on conflict do nothing;
    update evenkeel._round r set pool = case when r.pool = any(pools) then pool else r.pool end,
        has_siblings = exists (select from evenkeel._round other where other.queue_id = queue_id and other.kinds_hash <> r.kinds_hash)
    where r.queue_id = queue_id;
    return (select r from evenkeel._round r where r.queue_id = queue_id and r.kinds_hash = kinds_hash);
end $$;
