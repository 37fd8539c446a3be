-- The unit of virtual time, in seconds, and the least that a start costs. A job of up to two ticks counts as one.
create or replace function evenkeel._tick() returns float8
language sql immutable as $$ select 0.004::float8 $$;

-- A job that has run for this long leaves a receipt at its end, whatever it was expected to take.
create or replace function evenkeel._slow_after() returns interval
language sql immutable as $$ select 25 * evenkeel._tick() * interval '1 second' $$;

create or replace function evenkeel._charge_of(mean real, weight int) returns float8
language sql immutable as $$ select greatest(mean / evenkeel._tick(), 1) / weight $$;

-- When a group that is this far ahead of the present may start. One that lags has the starts of one round, and no more.
create or replace function evenkeel._first_start(lead float8, charge float8) returns float8
language sql immutable as $$ select case when lead < least(charge, 1) - 1 then least(charge, 1) - 1 else lead end $$;

-- Moves these groups from the ring to their accounts, which sleep until the times given, if any.
create or replace function evenkeel._open_accounts(claimer evenkeel._claimer, vtime float8, keys text[], untils timestamptz[]) returns void
language sql as $$
    with taken as (
        delete from evenkeel._turn t where t.ctid = any(array(
            select t.ctid from unnest(keys) k(key), unnest(claimer.streams) s(stream), lateral (
                select t.ctid from evenkeel._turn t where t.lane = evenkeel._lane(s.stream, k.key) order by t.job_id limit 1000
            ) t))
        returning t.group_key, substr(t.lane, 1, 8) as stream
    )
    insert into evenkeel._account as a (queue_id, group_key, pool, vtime, streams, wake_at)
    select claimer.queue_id, g.key, claimer.pool, $2 - 1, array_remove(array_agg(distinct g.stream), null), max(g.until)
    from (select t.group_key, t.stream, null from taken t union all select k.key, null, k.until from unnest(keys, untils) k(key, until)) g(key, stream, until)
    group by g.key having count(g.stream) + count(g.until) > 0
    on conflict on constraint _account_pkey do update set
        streams = array(select distinct unnest(a.streams || excluded.streams)), is_quiet = a.is_quiet or a.streams = '{}',
        wake_at = coalesce(excluded.wake_at, case when a.streams <> '{}' then a.wake_at end)
    where excluded.wake_at is not null or not excluded.streams <@ a.streams
$$;

-- Takes groups without room out of the order, and returns how many. One that is full sleeps until a receipt comes, so only
-- if jobs that are sure to leave one fill it. The lock keeps those from ending unseen. A group with shorter jobs is passed over.
create or replace function evenkeel._put_to_sleep(claimer evenkeel._claimer, vtime float8, keys text[], admitted record) returns int
language plpgsql as $$
declare
    slow_since timestamptz := clock_timestamp() - evenkeel._slow_after();
    sleeping record;
begin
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

-- Charges these groups for the time that their jobs have run beyond what was expected, and returns whether any owed enough.
create or replace function evenkeel._charge_overruns(claimer evenkeel._claimer, round evenkeel._round, keys text[]) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
begin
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

-- After a pass: charges time and rates for what has started, and takes the groups that have run dry out of the order. The account of
-- such a group stays for what it owes, until upkeep deletes it. One whose starts cost a tick again returns to the ring.
create or replace function evenkeel._settle_turns(
    inout claimer evenkeel._claimer, vtime float8, groups record, admitted record, started record, seen_at timestamptz
)
language plpgsql as $$
#variable_conflict use_variable
declare
    held record;
begin
    if started.dry_keys is not null and groups.places is not null then
        -- Only rows that were read before the lanes were, since a later one may stand for a later job.
        delete from evenkeel._turn t where t.ctid = any(groups.places) and t.group_key in (select unnest(started.dry_keys));
    end if;
    if groups.accounts > 0 then
        with served as (
            select a.place, g.key, g.weight, after.*, after.streams <> '{}' and g.weight = 1 and turn.charge <= 2 and after.vtime <= vtime + 2
                and admitted.rates[g.place] is null and (g.key = any(admitted.slow_keys)) is not true as is_plain
            from unnest(groups.keys[:groups.accounts], admitted.weights[:groups.accounts], groups.means) with ordinality g(key, weight, mean, place),
                lateral (
                    select coalesce(cardinality(array_positions(started.groups, g.key)), 0) as starts, g.key = any(started.dry_keys) as is_dry,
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
                wake_at = case when s.streams = '{}' then seen_at else a.wake_at end
            from served s where a.ctid = any(array[s.place]) and not s.is_plain
        ), closed as (
            delete from evenkeel._account a where a.ctid = any(array(select s.place from served s where s.is_plain))
        )
        insert into evenkeel._turn select evenkeel._lane(unnest(s.streams), s.key), 0, s.key from served s where s.is_plain;
    end if;
    if admitted.rates is not null and started.ids is not null then
        held := evenkeel._charge(claimer.queue_id, groups.keys, admitted.rates, admitted.spent,
            array(select cardinality(array_positions(started.groups, g.key)) from unnest(groups.keys) g(key)), seen_at);
        select array_agg(g.key), array_agg(g.until) into held.held_keys, held.held_untils
        from unnest(held.held_keys, held.held_untils) g(key, until) where (g.key = any(started.dry_keys)) is not true;
        if held.held_keys is not null then
            perform evenkeel._open_accounts(claimer, vtime, held.held_keys, held.held_untils);
            claimer.has_accounts := true;
        end if;
    end if;
end $$;
