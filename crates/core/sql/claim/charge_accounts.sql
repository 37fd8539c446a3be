-- Charges each group's account for the time that its jobs take, and puts the groups that are held back to sleep.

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
language sql immutable as $$ select greatest(lead, least(charge, 1) - 1.0001) $$;

-- A group that comes to its turn in the ring, and turns out to have a weight, gets all its starts of that round.
create or replace function evenkeel._charged_from(lead float8, charge float8) returns float8
language sql immutable as $$ select coalesce(lead, case when charge < 1 then charge - 1.0001 else 0 end) $$;

create or replace function evenkeel._account_of(book bigint, pool int, group_key text)
returns table (
    ctid tid, group_key text, has_jobs boolean, lane bytea, kind text, priority smallint, floor bigint, is_lone boolean,
    vtime float8, mean real, weight int, charged_until timestamptz
)
language sql stable as $$
    select a.ctid, a.group_key, a.has_jobs, a.lane, a.kind, a.priority, a.floor, a.is_lone, a.vtime, a.mean, a.weight, a.charged_until
    from evenkeel._account a where a.book = $1 and a.group_key = $3 and a.pool = $2 limit 1
$$;

-- These groups' accounts in all pools. With `= any(keys)`, a plan that was made for an empty table reads all of the queue's.
create or replace function evenkeel._accounts_of(book bigint, keys text[]) returns table (place tid, wake_at timestamptz, has_jobs boolean)
language sql stable as $$
    select a.* from unnest(keys) k(key), lateral (
        select a.ctid, a.wake_at, a.has_jobs from evenkeel._account a where a.book = $1 and a.group_key = k.key offset 0
    ) a
$$;

-- After a pass: charges time and rates for what has started, and finds the groups that have run dry. The account of such a group
-- stays if it owes much, until upkeep deletes it. One whose starts cost a tick again returns to the ring.
create or replace function evenkeel._charge_accounts(
    inout claimer evenkeel._claimer, present float8, next record, admitted record, quotas int[], is_short boolean, started record, out dry int
)
language plpgsql as $$
declare
    starts int[] := quotas;
    served int;
    has_order boolean;
    held record;
begin
    if is_short then
        starts := array(
            select coalesce((counts.by_key -> g.key)::int, 0)
            from (select jsonb_object_agg(j.key, j.jobs) from (select j.key, count(*) from unnest(started.groups) j(key) group by 1) j(key, jobs) offset 0)
                counts(by_key), lateral (select unnest(next.keys)) g(key));
    end if;
    with turns as materialized (
        select t.*, t.vtime <= present + 2 and t.charge <= 2 and (t.key = any(admitted.slow_keys)) is not true or t.lead is null as owes_little
        from (
            select t.place, t.key, t.lead, t.weight, t.charge, t.has_rate,
                present + evenkeel._charged_from(t.lead, t.charge) + t.starts * t.charge as vtime,
                case when t.lane is null then (select true from evenkeel._flows_of(claimer.book, claimer.pool, t.key) limit 1)
                    when t.lane <> all(claimer.asleep) and not (t.is_lone and t.starts > 0) then (select true from evenkeel._head_of(t.lane, t.priority, t.floor))
                end is true as has_jobs
            from (
                select (g.turn).*, g.starts, coalesce(g.weight, 1) as weight, evenkeel._charge_of((g.turn).mean, coalesce(g.weight, 1)) as charge,
                    (g.rate).claims is not null as has_rate
                from (select unnest(next.turns), unnest(quotas), unnest(starts), unnest(admitted.weights), unnest(admitted.rates)) g(turn, quota, starts, weight, rate)
                where g.quota > 0 and (g.starts < g.quota or g.weight > 1 or (g.turn).is_lone or (g.turn).lead is not null
                    or (claimer.asleep <> '{}' and ((g.turn).lane = any(claimer.asleep)) is not false))
            ) t offset 0
        ) t
    ), closed as (
        delete from evenkeel._account a where a.ctid = any(array(select t.place from turns t where not t.has_jobs and t.owes_little))
    ), charged as (
        update evenkeel._account a set has_jobs = t.has_jobs, is_lone = false, weight = t.weight, is_quiet = false,
            vtime = case when not (t.owes_little and t.weight = 1 and (t.lead is null or not t.has_rate)) then t.vtime end,
            mean = case when not t.owes_little or t.weight > 1 then a.mean end, wake_at = case when not t.has_jobs then claimer.now end
        from turns t where (t.has_jobs or not t.owes_little) and a.ctid = t.place
    )
    select count(*), count(*) filter (where not t.has_jobs), bool_or(t.weight > 1) into served, dry, has_order from turns t;
    claimer.has_order := claimer.has_order or has_order is true;
    claimer.asleep := '{}';
    -- A group that has jobs and got none has met a lock, unless the claim set its jobs aside.
    claimer.is_contended := claimer.is_contended or (started.ids is null and started.has_set_aside is not true and dry < served);

    if admitted.rates is not null and started.ids is not null then
        held := evenkeel._charge_buckets(claimer.queue_id, next.keys, admitted.rates, admitted.spent, starts, claimer.now);
        if held.held_keys is not null then
            perform evenkeel._set_accounts_asleep(claimer, present, held.held_keys, held.held_untils);
            claimer.has_order := true;
        end if;
    end if;
end $$;

-- Charges those of these groups whose jobs run longer than was expected, and returns whether there were any.
create or replace function evenkeel._charge_overruns(claimer evenkeel._claimer, q evenkeel._queue, round evenkeel._round, keys text[]) returns boolean
language plpgsql as $$
declare
    now timestamptz := claimer.now;
begin
    update evenkeel._account a set vtime = coalesce(a.vtime, round.vtime) + late.seconds / evenkeel._tick() / a.weight,
        mean = coalesce(a.mean, late.mean), charged_until = now
    from (
        select own.ctid as place, late.* from unnest(keys) k(key), evenkeel._account_of(q.book, claimer.pool, k.key) own, lateral (
            select avg(date_part('epoch', now - r.started_at)) as mean, sum(greatest(date_part('epoch', now - greatest(
                r.started_at + coalesce(r.expected, 0) * interval '1 second', own.charged_until, round.rivals_since)), 0)) as seconds
            from evenkeel._running r where r.group_key = k.key and r.queue_id = q.id and r.era >= q.first_era and r.started_at < now - evenkeel._slow_after()
        ) late
        where late.seconds > 25 * evenkeel._tick() offset 0
    ) late
    where a.ctid = late.place;
    return found;
end $$;

-- Takes groups without room out of the way, and returns how many. One that is full sleeps until a receipt comes, so only
-- if jobs that are sure to leave one fill it. The lock keeps those from ending unseen. A group with shorter jobs is passed over.
create or replace function evenkeel._sideline_held_groups(claimer evenkeel._claimer, q evenkeel._queue, present float8, keys text[], admitted record) returns int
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
            select from evenkeel._running r where r.group_key = g.key and r.queue_id = q.id and r.era >= q.first_era and r.started_at < slow_since
            for key share skip locked
        ) slow) end;
    perform evenkeel._set_accounts_asleep(claimer, present, sleeping.keys, sleeping.untils) where sleeping.groups > 0;
    return sleeping.groups;
end $$;

create or replace function evenkeel._set_accounts_asleep(claimer evenkeel._claimer, present float8, keys text[], untils timestamptz[]) returns void
language plpgsql as $$
begin
    update evenkeel._account a set vtime = coalesce(a.vtime, present - 1), wake_at = g.until
    from (select own.ctid, k.until from unnest(keys, untils) k(key, until), evenkeel._account_of(claimer.book, claimer.pool, k.key) own where own.has_jobs offset 0) g
    where a.ctid = g.ctid;
end $$;

create or replace function evenkeel._wake_due_groups(book bigint) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
begin
    update evenkeel._account a set wake_at = null where a.ctid = any(array(
        select due.ctid from evenkeel._account due where due.book = $1 and due.vtime is not null and due.has_jobs and due.wake_at <= now
        order by due.wake_at limit 2000));
end $$;

-- Whether any group that has left the ring is awake.
create or replace function evenkeel._has_order(book bigint) returns boolean
language plpgsql stable as $$
begin
    return (select a.wake_at is null from evenkeel._account a where a.book = $1 and a.vtime is not null and a.has_jobs order by a.wake_at desc limit 1) is true;
end $$;

-- When a sleeping group or a line is next due, if ever.
create or replace function evenkeel._next_wake(queue_id int, book bigint) returns timestamptz
language plpgsql stable as $$
begin
    return least(
        (select a.wake_at from evenkeel._account a where a.book = $2 and a.vtime is not null and a.has_jobs and a.wake_at < 'infinity' order by a.wake_at limit 1),
        (select r.due_at from evenkeel._recheck r where r.queue_id = $1 order by r.due_at limit 1));
end $$;
