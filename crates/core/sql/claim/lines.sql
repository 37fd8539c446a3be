-- Flows that a key holds back wait in its line, `_waiter`, in the order of the time that each has had of that key. Room goes to the
-- first as a grant, which keeps it for a moment, so that a flow of another queue or worker can come for it. While the first does not
-- fit, nobody gets any, so cheap jobs cannot starve a costly one. A row outlasts its grant, to remember the flow's time.
-- All of this is done under the resource's lock.

-- The front of a line in order, with the flows whose grants last until `lately` or longer. `used` is a flow's time, with that of its
-- running jobs. Nobody knows how long those will take, so a flow that has none goes first, and long jobs never get every place.
create or replace function evenkeel._line(resource_id int, key text, now timestamptz, lately timestamptz default 'infinity')
returns table (place tid, waiter evenkeel._waiter, used float8)
language sql stable as $$
    with held as materialized (
        select jsonb_object_agg(h.lane, h.seconds) as seconds from (
            select h.lane::text, sum(greatest(date_part('epoch', now - h.since), 0)) as seconds
            from evenkeel._holding h where h.key = $2 and h.resource_id = $1 group by h.lane
        ) h
    )
    select w.ctid, w.w, w.vtime + coalesce((held.seconds -> w.lane::text)::float8 / evenkeel._weight_of(w.w), 0) as used
    from held, (
        select w.ctid, w, w.lane, w.vtime, w.since from evenkeel._waiter w
        where w.resource_id = $1 and w.key = $2 and w.vtime < 'infinity' and (w.granted_until < lately) is not true order by w.vtime, w.since limit 65
    ) w
    order by held.seconds ? w.lane::text, used, w.since
$$;

create or replace function evenkeel._weight_of(waiter evenkeel._waiter) returns int
language sql stable as $$
    select coalesce((select a.weight from evenkeel._account a where a.queue_id = waiter.queue_id and a.group_key = waiter.group_key limit 1), 1)
$$;

-- A flow that has been away joins at the front, so it neither gains nor loses by that. A new one joins a tick later, so that a stream
-- of them cannot keep the front where it is. A cost that can never fit stays out of the order.
create or replace function evenkeel._join_lines(queue_id int, joining evenkeel._waiter[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    line record;
begin
    for line in select j.resource_id, j.key, array_agg(j) as flows from unnest(joining) j group by j.resource_id, j.key loop
        insert into evenkeel._waiter as w
        select j.lane, j.resource_id, j.key, j.queue_id, j.group_key, j.cost, greatest(j.vtime, 0, (
            select min(l.used) from evenkeel._line(line.resource_id, line.key, now, now - interval '1 second') l)) + evenkeel._tick(), j.since, null, 0
        from unnest(line.flows) j
        on conflict on constraint _waiter_pkey do update set cost = excluded.cost, granted_until = null, since = excluded.since, vtime = case
            when w.vtime = 'infinity' or excluded.vtime = 'infinity' then excluded.vtime
            when w.granted_until < now - interval '1 second' then greatest(w.vtime, excluded.vtime) else w.vtime end
        where w.granted_until is not null or w.cost <> excluded.cost;
        perform evenkeel._open_line($1, line.resource_id, line.key);
    end loop;
end $$;

-- Grants what room a key has, and has its line looked at again when time alone may bring more. The caller claims from `queue_id`.
create or replace function evenkeel._open_line(queue_id int, resource_id int, key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    standing record;
    front record;
    waiter evenkeel._waiter;
    free bigint;
    is_held boolean;
    woken tid[];
    due_at timestamptz;
begin
    update evenkeel._waiter w set granted_until = now + evenkeel._grant_length(w.grants)
    where w.resource_id = resource_id and w.key = key and w.grants >= 3 and case when w.granted_until <= now then evenkeel._keeps_grant(w, now) end;
    select k.* into standing from evenkeel._queue q, evenkeel._key_standings(array[substr(q.name, 2)], array[key], now) k where q.id = resource_id;
    free := standing.room - standing.granted;
    for front in select l.*, count(*) over () as flows from evenkeel._line(resource_id, key, now) l loop
        waiter := front.waiter;
        -- A flow that something else holds back is woken without a grant, so that it goes to wait for that.
        is_held := case when free > 0 then waiter.cost > standing.most_cost or evenkeel._is_held_otherwise(waiter, now) else false end;
        if cardinality(woken) = 64 or (waiter.cost > free and not is_held) then
            due_at := case when cardinality(woken) = 64 then now else least(
                (select min(w.granted_until) from evenkeel._waiter w where w.resource_id = resource_id and w.key = key and w.granted_until > now),
                greatest(standing.held_until, evenkeel._refilled_for(waiter.cost::bigint + standing.granted, standing.rate, standing.spent, standing.throttled_until, now)),
                -- Nothing tells when a flow that keeps room from others is paused or cancelled.
                case when free > 0 and front.flows > coalesce(cardinality(woken), 0) + 1 then date_trunc('second', now) + interval '1 second' end) end;
            perform evenkeel._ask_for_recheck(waiter, due_at, waiter.queue_id is distinct from queue_id) where due_at < 'infinity';
            exit;
        end if;
        if not is_held then
            select free - waiter.cost, standing.granted + waiter.cost into free, standing.granted;
        end if;
        update evenkeel._waiter w set grants = w.grants + (not is_held)::int,
            granted_until = now + case when is_held then interval '0' else evenkeel._grant_length(w.grants) end
        where w.ctid = front.place returning woken || w.ctid into woken;
    end loop;
    perform evenkeel._wake_flows(woken) where woken is not null;
end $$;

-- Each grant that is not used makes the next last longer, for a consumer that seldom asks or a job that needs two.
create or replace function evenkeel._grant_length(unused int) returns interval
language sql immutable as $$ select 2 ^ least(unused, 7) * interval '250 ms' $$;

-- A flow that has lost its grants again and again keeps one for as long as it waits in another line. It yields to an older job
-- that does the same with that key, so no two wait for each other.
create or replace function evenkeel._keeps_grant(waiter evenkeel._waiter, now timestamptz) returns boolean
language plpgsql stable as $$
declare
    awaited evenkeel._waiter := (
        select w from evenkeel._waiter w where w.lane = waiter.lane and w.granted_until is null and w.vtime + 0 < 'infinity' limit 1);
begin
    return awaited.lane is not null and not evenkeel._is_held_otherwise(waiter, now) and not exists (
        select from evenkeel._waiter rival, evenkeel._first_in(rival.lane) theirs, evenkeel._first_in(waiter.lane) ours
        where rival.resource_id = awaited.resource_id and rival.key = awaited.key and rival.grants >= 3 and rival.granted_until is not null
            and theirs.id < ours.id);
end $$;

-- Whether a flow's next job is not the one that it waits for, or could not start with this key: its queue or its group has no room,
-- or another of its keys is paused, snoozed, throttled or too small.
create or replace function evenkeel._is_held_otherwise(waiter evenkeel._waiter, now timestamptz) returns boolean
language plpgsql stable as $$
declare
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = waiter.queue_id);
    uses jsonb := (select j.options -> 'uses' from evenkeel._ready j where j.lane = waiter.lane order by j.priority desc, j.id limit 1);
begin
    if not coalesce(uses, '[]') @> jsonb_build_array(jsonb_build_object('key', waiter.key, 'cost', waiter.cost))
        or (evenkeel._admit_queue(q, now)).room = 0 or (evenkeel._admit(q, array[waiter.group_key], now)).rooms[1] = 0
    then
        return true;
    end if;
    return jsonb_array_length(uses) > 1 and exists (select from evenkeel._use_standings(uses, now) k where k.held_until is not null or k.cost > k.most_cost);
end $$;

-- When a rate that lacks this cost has it again. Otherwise null.
create or replace function evenkeel._refilled_for(cost bigint, rate evenkeel._rate, spent float8, throttled_until timestamptz, now timestamptz)
returns timestamptz
language sql stable as $$
    select case when spent + cost > rate.burst + 1e-9 then coalesce(throttled_until, now) + interval '1 microsecond' * ceil(
        1e6 * least(3e9, (cost - case when throttled_until is null then rate.burst - spent else 1 end) * rate.period_seconds / rate.claims)) end
$$;

-- Has this waiter's queue look at its line from then on. Every enqueue can lead here, so a request that is already there is not repeated.
create or replace function evenkeel._ask_for_recheck(waiter evenkeel._waiter, due_at timestamptz, notify boolean) returns void
language plpgsql as $$
begin
    insert into evenkeel._recheck (queue_id, resource_id, key, due_at) select waiter.queue_id, waiter.resource_id, waiter.key, $2
    where not exists (
        select from evenkeel._recheck r
        where r.queue_id = waiter.queue_id and r.due_at between $2 - interval '1 ms' and $2 and r.due_at > clock_timestamp()
            and r.resource_id = waiter.resource_id and r.key = waiter.key);
    perform evenkeel._announce(q.name, null) from evenkeel._queue q where found and notify and q.id = waiter.queue_id;
end $$;

-- Has the first in a key's line look at it now, unless that is of the queue `told`. This needs no lock.
create or replace function evenkeel._alert_line(resource_id int, key text, told int) returns void
language plpgsql as $$
begin
    perform evenkeel._ask_for_recheck(first.waiter, clock_timestamp(), true)
    from (select l.waiter from evenkeel._line(resource_id, key, clock_timestamp()) l limit 1) first
    where (first.waiter).queue_id is distinct from told;
end $$;

create or replace function evenkeel._wake_flows(waiters tid[]) returns void
language plpgsql as $$
begin
    with woken as (
        insert into evenkeel._flow select substr(w.lane, 1, 8 + octet_length(w.group_key)), j.priority, j.id, w.lane, w.group_key
        from evenkeel._waiter w, evenkeel._first_in(w.lane) j where w.ctid = any(waiters)
        returning group_lane, group_key
    )
    insert into evenkeel._turn select distinct f.group_lane, 0, f.group_key from woken f;
    -- A flow whose jobs are gone must not keep room.
    with gone as (
        delete from evenkeel._waiter w where w.ctid = any(waiters) and not exists (select from evenkeel._first_in(w.lane)) returning w.*
    )
    insert into evenkeel._recheck (queue_id, resource_id, key, due_at) select w.queue_id, w.resource_id, w.key, clock_timestamp() from gone w;
    perform evenkeel._announce(q.name, null) from evenkeel._queue q
    where q.id = any(array(select w.queue_id from evenkeel._waiter w where w.ctid = any(waiters)));
end $$;

-- Acts on a batch of the queue's due rechecks: charges flows for the time that their jobs held a key, and opens the lines.
create or replace function evenkeel._recheck_lines(inout claimer evenkeel._claimer)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    due record;
    keys text[];
begin
    for due in
        select r.resource_id, array_agg(r.ctid) as places
        from (select r.ctid, r.resource_id from evenkeel._recheck r where r.queue_id = claimer.queue_id and r.due_at <= now order by r.due_at limit 1000) r
        group by r.resource_id order by r.resource_id
    loop
        claimer := evenkeel._lock_resource(claimer, due.resource_id);
        continue when due.resource_id <> all(claimer.resource_ids);
        with read as (
            delete from evenkeel._recheck r where r.ctid = any(due.places) and r.queue_id = claimer.queue_id and r.resource_id = due.resource_id
            returning r.*
        ), charged as (
            update evenkeel._waiter w set vtime = w.vtime + (select sum(r.seconds) from read r where r.lane = w.lane and r.key = w.key)
                / evenkeel._weight_of(w)
            where w.ctid = any(array(
                select (select w.ctid from evenkeel._waiter w where w.lane = r.lane and w.resource_id + 0 = r.resource_id and w.key = r.key) from read r))
        )
        select array_agg(r.key) into keys from (select distinct r.key from read r) r
        where (select true from evenkeel._waiter w where w.resource_id = due.resource_id and w.key = r.key order by w.vtime limit 1);
        perform evenkeel._open_line(claimer.queue_id, due.resource_id, k.key) from unnest(keys) k(key);
    end loop;
end $$;

-- After a settlement or a change of the limits of these keys, or with null of all.
create or replace function evenkeel._wake_lines(resource_id int, keys text[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    oversized tid[];
begin
    keys := coalesce(keys, array(select distinct w.key from evenkeel._waiter w where w.resource_id = resource_id));
    perform evenkeel._apply_settlements(resource_id, keys);
    with freed as (
        update evenkeel._waiter w set vtime = 0, granted_until = '-infinity'
        where w.resource_id = resource_id and w.key = any(keys) and w.vtime = 'infinity' returning w.ctid
    )
    select array_agg(freed.ctid) into oversized from freed;
    perform evenkeel._wake_flows(oversized) where oversized is not null;
    perform evenkeel._alert_line(resource_id, k.key, null) from (select distinct unnest(keys)) k(key);
end $$;
