-- The unit of virtual time, in seconds, and the least that a start costs. A job of up to two ticks counts as one.
create or replace function evenkeel._tick() returns float8
language sql immutable as $$ select 0.004::float8 $$;

-- A job that has run for this long leaves a receipt at its end, whatever it was expected to take.
create or replace function evenkeel._slow_after() returns interval
language sql immutable as $$ select 25 * evenkeel._tick() * interval '1 second' $$;

create or replace function evenkeel._charge_of(mean real, weight int) returns float8
language sql immutable as $$ select greatest(mean / evenkeel._tick(), 1) / weight $$;

-- When a group that is this far ahead of the present may start. One that lags has the starts of one round, and no more.
-- The excess over 1 keeps rounding from pushing the last of those into the next round.
create or replace function evenkeel._first_start(lead float8, charge float8) returns float8
language sql immutable as $$ select case when lead < least(charge, 1) - 1.0001 then least(charge, 1) - 1.0001 else lead end $$;

-- Moves these groups from the ring to their accounts, which sleep until the times given, if any.
create or replace function evenkeel._open_accounts(claimer evenkeel._claimer, vtime float8, keys text[], untils timestamptz[]) returns void
language plpgsql as $$
begin
    with taken as (
        delete from evenkeel._turn t where t.ctid = any(array(
            select t.ctid from unnest(keys) k(key), unnest(claimer.streams) s(stream), lateral (
                select t.ctid from evenkeel._turn t where t.lane = evenkeel._lane(s.stream, k.key) order by t.job_id limit 1000
            ) t))
        returning t.group_key, substr(t.lane, 1, 8) as stream
    )
    insert into evenkeel._account as a (queue_id, group_key, pool, vtime, streams, wake_at)
    select claimer.queue_id, g.key, claimer.pool, _open_accounts.vtime - 1, array_remove(array_agg(distinct g.stream), null), max(g.until)
    from (select t.group_key, t.stream, null from taken t union all select k.key, null, k.until from unnest(keys, untils) k(key, until)) g(key, stream, until)
    group by g.key having count(g.stream) + count(g.until) > 0
    on conflict on constraint _account_pkey do update set
        streams = array(select distinct unnest(a.streams || excluded.streams)), is_quiet = a.is_quiet or a.streams = '{}',
        wake_at = coalesce(excluded.wake_at, case when a.streams <> '{}' then a.wake_at end)
    where excluded.wake_at is not null or not excluded.streams <@ a.streams;
end $$;

-- Takes groups without room out of the order, and returns how many. One that is full sleeps until a receipt comes, so only
-- if jobs that are sure to leave one fill it. The lock keeps those from ending unseen. A group with shorter jobs is passed over.
create or replace function evenkeel._put_to_sleep(claimer evenkeel._claimer, vtime float8, keys text[], admitted record) returns int
language plpgsql as $$
declare
    slow_since timestamptz := clock_timestamp() - evenkeel._slow_after();
    sleeping record;
begin
    if admitted.slow_keys is null and array_remove(admitted.held_untils, null) = '{}' then
        return 0;
    end if;
    select count(*) as groups, array_agg(g.key) as keys, array_agg(coalesce(g.until, 'infinity')) as untils into sleeping
    from unnest(keys, admitted.held_untils, admitted.concurrencies, admitted.running) g(key, until, concurrency, running)
    where case when g.until is not null then true when g.running >= g.concurrency then g.concurrency <= (
        select count(*) from (
            select from evenkeel._running r where r.group_key = g.key and r.queue_id = claimer.queue_id and r.started_at < slow_since
            for key share skip locked
        ) slow) end;
    perform evenkeel._open_accounts(claimer, vtime, sleeping.keys, sleeping.untils) where sleeping.groups > 0;
    return sleeping.groups;
end $$;

create or replace function evenkeel._wake_due_groups(queue_id int) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
begin
    update evenkeel._account a set wake_at = null where a.ctid = any(array(
        select due.ctid from evenkeel._account due where due.queue_id = $1 and due.streams <> '{}' and due.wake_at <= now
        order by due.wake_at limit 2000));
end $$;

-- When a sleeping group or a line is next due, if ever.
create or replace function evenkeel._next_wake(queue_id int) returns timestamptz
language plpgsql stable as $$
begin
    return least(
        (select a.wake_at from evenkeel._account a where a.queue_id = $1 and a.streams <> '{}' and a.wake_at < 'infinity' order by a.wake_at limit 1),
        (select r.due_at from evenkeel._recheck r where r.queue_id = $1 order by r.due_at limit 1));
end $$;

-- Puts in their place the groups of the ring that turn out to have a weight, and those that owe for jobs which run longer than was
-- expected. Returns whether there were any.
create or replace function evenkeel._reorder_groups(claimer evenkeel._claimer, round evenkeel._round, groups record, admitted record) returns boolean
language plpgsql as $$
declare
    now timestamptz := claimer.now;
    keys text[] := admitted.slow_keys || case when '' = any(groups.keys) then '{""}'::text[] end;
begin
    if 1 < any(admitted.weights[groups.accounts + 1:]) then
        perform evenkeel._open_accounts(claimer, round.vtime, array(
            select g.key from unnest(groups.keys, admitted.weights) g(key, weight) where g.weight > 1), null);
        return true;
    elsif keys is null or round.rivals_since is null then
        return false;
    end if;
    insert into evenkeel._account as a (queue_id, group_key, pool, vtime, mean, charged_until, wake_at)
    select claimer.queue_id, k.key, claimer.pool, coalesce(a.vtime, round.vtime) + late.seconds / evenkeel._tick() / coalesce(a.weight, 1),
        late.mean, now, now
    from unnest(keys) k(key) left join lateral evenkeel._account_of(claimer.queue_id, k.key, claimer.pool) a on true, lateral (
        select avg(date_part('epoch', now - r.started_at)) as mean, sum(greatest(date_part('epoch', now - greatest(
            r.started_at + coalesce(r.expected, 0) * interval '1 second', a.charged_until, round.rivals_since)), 0)) as seconds
        from evenkeel._running r where r.group_key = k.key and r.queue_id = claimer.queue_id and r.started_at < now - evenkeel._slow_after()
    ) late
    where late.seconds > 25 * evenkeel._tick()
    on conflict on constraint _account_pkey do update set vtime = excluded.vtime, charged_until = excluded.charged_until;
    return found;
end $$;

create or replace function evenkeel._account_of(queue_id int, group_key text, pool bigint)
returns table (place tid, vtime float8, mean real, weight int, streams bytea[], charged_until timestamptz)
language sql stable as $$
    select a.ctid, a.vtime, a.mean, a.weight, a.streams, a.charged_until from evenkeel._account a
    where a.queue_id = $1 and a.group_key = $2 and a.pool = $3 limit 1
$$;

-- These groups' accounts in all pools. With `= any(keys)`, a plan that was made for an empty table reads all of the queue's.
create or replace function evenkeel._accounts_of(queue_id int, keys text[]) returns table (place tid, wake_at timestamptz, streams bytea[])
language sql stable as $$
    select a.* from unnest(keys) k(key), lateral (
        select a.ctid, a.wake_at, a.streams from evenkeel._account a where a.queue_id = $1 and a.group_key = k.key offset 0
    ) a
$$;

-- After a pass: charges time and rates for what has started, and takes the groups that have run dry out of the order. The account of
-- such a group stays for what it owes, until upkeep deletes it. One whose starts cost a tick again returns to the ring.
create or replace function evenkeel._settle_turns(
    inout claimer evenkeel._claimer, vtime float8, groups record, admitted record, served_keys text[], started record, out dry_keys text[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    held record;
begin
    -- One snapshot shows both, so a row of the ring that stands for a later job stays.
    with dry as materialized (
        select g.key from unnest(served_keys) g(key)
        where (
            select true from (select evenkeel._lane(unnest(claimer.streams), g.key)) l(lane)
            where (select true from evenkeel._first_in(l.lane)) or (exists (select from evenkeel._flow f order by f.group_lane)
                and (select true from evenkeel._flow f where f.group_lane = l.lane limit 1))
            limit 1) is null
    ), deleted as (
        delete from evenkeel._turn t where t.ctid = any(array(
            select t.ctid from dry, unnest(claimer.streams) s(stream), lateral (
                select t.ctid from evenkeel._turn t where t.lane = evenkeel._lane(s.stream, dry.key) order by t.job_id limit 1000
            ) t))
    )
    select array_agg(dry.key) into dry_keys from dry;
    -- A group that has jobs and got none has met a lock, unless the claim set its jobs aside.
    if started.ids is null and started.has_set_aside is not true and dry_keys is distinct from served_keys then
        claimer.is_contended := true;
    end if;
    if groups.accounts > 0 then
        with served as (
            select a.place, g.key, g.weight, after.*, after.streams <> '{}' and g.weight = 1 and turn.charge <= 2 and after.vtime <= vtime + 2
                and admitted.rates[g.place] is null and (g.key = any(admitted.slow_keys)) is not true as is_plain
            from (
                    select g.key, coalesce(admitted.weights[g.place], 1) as weight, g.mean, g.place
                    from unnest(groups.account_keys, groups.means) with ordinality g(key, mean, place)
                ) g,
                lateral (
                    select coalesce(cardinality(array_positions(started.groups, g.key)), 0) as starts, g.key = any(dry_keys) as is_dry,
                        evenkeel._charge_of(g.mean, g.weight) as charge offset 0
                ) turn,
                lateral (select * from evenkeel._account_of(claimer.queue_id, g.key, claimer.pool) where turn.starts > 0 or turn.is_dry) a,
                lateral (
                    select vtime + evenkeel._first_start(a.vtime - vtime, turn.charge) + turn.starts * turn.charge as vtime,
                        case when turn.is_dry then array(select unnest(a.streams) except select unnest(claimer.streams)) else a.streams end as streams
                    offset 0
                ) after
        ), charged as (
            update evenkeel._account a set vtime = s.vtime, weight = s.weight, streams = s.streams, is_quiet = false,
                wake_at = case when s.streams = '{}' then claimer.now else a.wake_at end
            from served s where a.ctid = s.place and not s.is_plain
        ), closed as (
            delete from evenkeel._account a where a.ctid = any(array(select s.place from served s where s.is_plain))
        )
        insert into evenkeel._turn select evenkeel._lane(unnest(s.streams), s.key), 0, s.key from served s where s.is_plain;
    end if;
    if admitted.rates is not null and started.ids is not null then
        held := evenkeel._charge(claimer.queue_id, groups.keys, admitted.rates, admitted.spent,
            array(select cardinality(array_positions(started.groups, g.key)) from unnest(groups.keys) g(key)), claimer.now);
        select array_agg(g.key), array_agg(g.until) into held.held_keys, held.held_untils
        from unnest(held.held_keys, held.held_untils) g(key, until) where (g.key = any(dry_keys)) is not true;
        if held.held_keys is not null then
            perform evenkeel._open_accounts(claimer, vtime, held.held_keys, held.held_untils);
            claimer.has_accounts := true;
        end if;
    end if;
end $$;
