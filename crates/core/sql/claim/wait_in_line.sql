-- Shares a full key's room out among the flows that wait for it.
--
-- Flows that a key holds back wait in its line, `_waiter`, in the order of the time that each has had of that key. Room goes to the
-- first as a grant, which keeps it for a moment, so that a flow of another queue or worker can come for it. While the first does not
-- fit, nobody gets any, so cheap jobs cannot starve a costly one. A row outlasts its grant, to remember the flow's time.
-- All of this is done under the resource's lock.

-- The front of a line in order, with the flows whose grants last until `lately` or longer. `used` is a flow's time, with that of its
-- running jobs. Nobody knows how long those will take, so a flow that has none goes first, and long jobs never get every place.
create or replace function evenkeel._read_line(resource_id int, key text, now timestamptz, lately timestamptz default 'infinity')
returns table (place tid, waiter evenkeel._waiter, used float8)
language sql stable as $$
    with held as materialized (
        select jsonb_object_agg(h.lane, h.seconds) as seconds from (
            select h.lane::text, sum(greatest(date_part('epoch', now - h.since), 0)) as seconds
            from evenkeel._holding h where h.key = $2 and h.resource_id = $1 group by h.lane
        ) h
    )
    select w.ctid, w.w, w.vtime + coalesce((held.seconds -> w.lane::text)::float8 / (w.w).weight, 0) as used
    from held, (
        select w.ctid, w, w.lane, w.vtime, w.since from evenkeel._waiter w
        where w.resource_id = $1 and w.key = $2 and w.vtime < 'infinity' and (w.granted_until < lately) is not true order by w.vtime, w.since limit 65
    ) w
    order by held.seconds ? w.lane::text, used, w.since
$$;

create or replace function evenkeel._waiter_of(lane bytea, resource_id int, key text)
returns table (ctid tid, cost int, vtime float8, granted_until timestamptz)
language sql stable as $$
    select w.ctid, w.cost, w.vtime, w.granted_until from evenkeel._waiter w where w.lane = $1 and w.resource_id + 0 = $2 and w.key = $3 limit 1
$$;

-- A flow that has been away joins at the front, so it neither gains nor loses by that. A new one joins a tick later, so that a stream
-- of them cannot keep the front where it is. A cost that can never fit stays out of the order. Returns whether any flow was woken.
create or replace function evenkeel._join_lines(queue_id int, joining evenkeel._waiter[]) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    lately timestamptz := now - interval '1 second';
begin
    insert into evenkeel._waiter as w
    select j.lane, j.resource_id, j.key, j.queue_id, j.group_key, j.weight, j.cost, greatest(j.vtime, 0, front.used) + evenkeel._tick(), j.since, null, 0
    from (
        select j.resource_id, j.key, array_agg(j) as flows, bool_or((
            select w.vtime < 'infinity' and (w.granted_until < lately) is not true from evenkeel._waiter_of(j.lane, j.resource_id, j.key) w) is not true) as needs_front
        from unnest(joining) j group by j.resource_id, j.key
    ) line, lateral (
        select min(l.used) as used from (select * from evenkeel._read_line(line.resource_id, line.key, now, lately) offset 0) l where line.needs_front
    ) front, unnest(line.flows) j
    on conflict on constraint _waiter_pkey do update set weight = excluded.weight, cost = excluded.cost, granted_until = null, since = excluded.since,
        vtime = case when w.vtime = 'infinity' or excluded.vtime = 'infinity' then excluded.vtime
            when w.granted_until < lately then greatest(w.vtime, excluded.vtime) else w.vtime end
    where w.granted_until is not null or w.cost <> excluded.cost;
    return true = any(array(select evenkeel._open_lines($1, j.resource_id, array_agg(distinct j.key)) from unnest(joining) j group by j.resource_id));
end $$;

-- A flow that uses its grant while others wait would only be refused at its next turn. So it goes back in line at once, if it has another job
-- of that cost than those in `picks`, and is not `asleep` already. Returns the lanes. No room has come free, and the line is looked at
-- again when the grant would have lapsed, so it is not opened now.
create or replace function evenkeel._rejoin_lines(grants tid[], picks tid[], asleep bytea[], group_keys text[], weights int[]) returns bytea[]
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    lanes bytea[];
begin
    with rejoined as (
        update evenkeel._waiter w set granted_until = null, grants = 0, since = now, weight = coalesce(weights[array_position(group_keys, w.group_key)], 1)
        where w.ctid = any(grants) and w.lane <> all(asleep) and (
            select j.options -> 'uses' from evenkeel._ready j where j.lane = w.lane and j.ctid <> all(picks) order by j.priority desc, j.id limit 1
        ) @> jsonb_build_array(jsonb_build_object('key', w.key, 'cost', w.cost))
        returning w.lane
    )
    select array_agg(w.lane) into lanes from rejoined w;
    return lanes;
end $$;

-- Grants what room these distinct keys have, and has their lines looked at again when time alone may bring more. The caller claims from
-- `queue_id`. Of each line it reads `more` flows than there is room for. Returns whether it woke any.
create or replace function evenkeel._open_lines(queue_id int, resource_id int, keys text[], more int default 1) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    front record;
    free bigint;
    is_closed boolean;
    granted tid[] := '{}';
    woken tid[] := '{}';
    blocked evenkeel._waiter[];
    due_ats timestamptz[];
    unfinished text[];
begin
    update evenkeel._waiter w set granted_until = now + evenkeel._grant_length(w.grants)
    where w.resource_id = resource_id and w.grants >= 3 and case when w.granted_until <= now and w.key = any(keys) then evenkeel._keeps_grant(w, now) end;
    for front in
        with fronts as materialized (
            select k.key, k.room, k.room - k.granted as free, k.most_cost, k.held_until, k.rate, k.spent, k.throttled_until, l.*
            from evenkeel._queue q, evenkeel._read_key_rooms(array_fill(substr(q.name, 2), array[cardinality(keys)]), keys, now) k, lateral (
                select l.place, l.waiter, row_number() over () as rank, count(*) over () as flows from evenkeel._read_line(resource_id, k.key, now) l
                limit least(greatest(k.room - k.granted, 0)::bigint + more, 64)
            ) l
            -- A key that only running jobs fill is looked at again when one ends.
            where q.id = resource_id and k.has_line and (k.room > 0 or k.held_until is not null or (k.rate).claims is not null)
        )
        select f.*, (f.waiter).cost, f.rank = least(greatest(f.free, 0)::bigint + more, 64) and f.rank < f.flows as is_cut,
            f.free > 0 and ((f.waiter).cost > f.most_cost or f.place = any(held.places)) as is_held
        from (select evenkeel._held_otherwise(array_agg(f.place), now) from fronts f where f.free > 0 offset 0) held(places), fronts f
    loop
        if front.rank = 1 then
            free := front.free;
            is_closed := false;
        end if;
        continue when is_closed;
        -- A flow that something else holds back is woken without a grant, so that it goes to wait for that.
        if front.is_held and free > 0 then
            woken := woken || front.place;
        elsif front.cost <= free then
            granted := granted || front.place;
            free := free - front.cost;
        else
            is_closed := true;
            blocked := blocked || front.waiter;
            due_ats := due_ats || least(
                greatest(front.held_until, evenkeel._refilled_for(front.cost + front.room - free, front.rate, front.spent, front.throttled_until, now)),
                -- Nothing tells when a flow that keeps room from others is paused or cancelled.
                case when free > 0 and front.flows > front.rank then date_trunc('second', now) + interval '1 second' end);
        end if;
        if front.is_cut and not is_closed and more = 1 then
            unfinished := unfinished || front.key;
        elsif front.is_cut and not is_closed then
            blocked := blocked || front.waiter;
            due_ats := due_ats || now;
        end if;
    end loop;

    if woken <> '{}' or granted <> '{}' then
        with told as (
            update evenkeel._waiter w set grants = w.grants + (w.ctid = any(granted))::int,
                granted_until = now + case when w.ctid = any(granted) then evenkeel._grant_length(w.grants) else interval '0' end
            where w.ctid = any(woken || granted) returning w.ctid
        )
        select array_agg(told.ctid) into woken from told;
        perform evenkeel._wake_flows(woken);
    end if;
    if blocked is not null then
        perform evenkeel._ask_for_recheck(b.queue_id, resource_id, array_agg(b.key), b.due_at, b.queue_id is distinct from queue_id)
        from (
            select b.queue_id, b.key, least(due_ats[b.ordinality], (
                select min(w.granted_until) from evenkeel._waiter w where w.resource_id = resource_id and w.key = b.key and w.granted_until > now)) as due_at
            from unnest(blocked) with ordinality b
        ) b where b.due_at < 'infinity' group by b.queue_id, b.due_at;
    end if;
    return case when unfinished is not null then evenkeel._open_lines(queue_id, resource_id, unfinished, 64) end is true or woken <> '{}';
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
    return awaited.lane is not null and evenkeel._held_otherwise(array(
        select w.ctid from evenkeel._waiter_of(waiter.lane, waiter.resource_id, waiter.key) w), now) = '{}' and not exists (
        select from evenkeel._waiter rival, evenkeel._first_in(rival.lane) theirs, evenkeel._first_in(waiter.lane) ours
        where rival.resource_id = awaited.resource_id and rival.key = awaited.key and rival.grants >= 3 and rival.granted_until is not null
            and theirs.id < ours.id);
end $$;

-- Those of these waiters whose flow's next job is not the one that they wait for, or could not start with their key: its queue or
-- its group has no room, or another of its keys is paused, snoozed, throttled or too small.
create or replace function evenkeel._held_otherwise(waiters tid[], now timestamptz) returns tid[]
language plpgsql stable as $$
begin
    return array(
        with flows as materialized (
            select w.ctid as place, w.queue_id, w.group_key, w.key, w.cost,
                (select j.options -> 'uses' from evenkeel._ready j where j.lane = w.lane order by j.priority desc, j.id limit 1) as uses
            from evenkeel._waiter w where w.ctid = any(waiters)
        )
        select f.place from flows f where not coalesce(f.uses, '[]') @> jsonb_build_array(jsonb_build_object('key', f.key, 'cost', f.cost))
            or (f.queue_id, f.group_key) in (
                select named.queue_id, g.key
                from (select f.queue_id, array_agg(distinct f.group_key) as keys from flows f group by f.queue_id) named,
                    lateral (select q from evenkeel._queue q where q.id = named.queue_id offset 0) stored,
                    evenkeel._admit_queue(stored.q, now) whole, evenkeel._admit(stored.q, named.keys, now) admitted,
                    unnest(named.keys, admitted.rooms) g(key, room)
                where whole.room = 0 or g.room = 0)
            or case when jsonb_array_length(f.uses) > 1 then evenkeel._has_key_out_of_reach(f.uses, now) end);
end $$;

create or replace function evenkeel._has_key_out_of_reach(uses jsonb, now timestamptz) returns boolean
language plpgsql stable as $$
begin
    return exists (select from evenkeel._read_use_rooms(uses, now) k where k.held_until is not null or k.cost > k.most_cost);
end $$;

-- When a rate that lacks this cost has it again. Otherwise null.
create or replace function evenkeel._refilled_for(cost bigint, rate evenkeel._rate, spent float8, throttled_until timestamptz, now timestamptz)
returns timestamptz
language sql stable as $$
    select case when spent + cost > rate.burst + 1e-9 then coalesce(throttled_until, now) + interval '1 microsecond' * ceil(
        1e6 * least(3e9, (cost - case when throttled_until is null then rate.burst - spent else 1 end) * rate.period_seconds / rate.claims)) end
$$;

-- Has this queue look at these keys' lines from then on. Every enqueue can lead here, so a request that is already there is not repeated.
create or replace function evenkeel._ask_for_recheck(queue_id int, resource_id int, keys text[], due_at timestamptz, notify boolean) returns void
language plpgsql as $$
begin
    insert into evenkeel._recheck (queue_id, resource_id, keys, due_at) select $1, $2, $3, $4
    where not exists (
        select from evenkeel._recheck r
        where r.queue_id = $1 and r.due_at between $4 - interval '1 ms' and $4 and r.due_at > clock_timestamp() and r.resource_id = $2 and r.keys @> $3);
    perform evenkeel._announce(q.name) from evenkeel._queue q where found and notify and q.id = $1;
end $$;

-- Has the first in a key's line look at it now, unless that is of the queue `told`. This needs no lock.
create or replace function evenkeel._alert_line(resource_id int, key text, told int) returns void
language plpgsql as $$
begin
    perform evenkeel._ask_for_recheck(first.queue_id, resource_id, array[key], clock_timestamp(), true)
    from (select (l.waiter).queue_id from evenkeel._read_line(resource_id, key, clock_timestamp()) l limit 1) first
    where first.queue_id is distinct from told;
end $$;

create or replace function evenkeel._wake_flows(waiters tid[]) returns void
language plpgsql as $$
declare
    queues int;
begin
    with flows as materialized (
        select w.ctid as place, j.queue, (w.lane, j.kind, w.group_key, j.priority, 0, false)::evenkeel._arrival as arrival
        from evenkeel._waiter w left join lateral (select * from evenkeel._ready j where j.lane = w.lane order by j.priority desc, j.id limit 1) j on true
        where w.ctid = any(waiters)
    ), sent as (
        insert into evenkeel._mail (queue, entries, arrivals)
        select f.queue, count(*), array_agg(f.arrival) from flows f where f.queue is not null group by f.queue returning queue
    ), gone as (
        -- A flow whose jobs are gone must not keep room.
        delete from evenkeel._waiter w where w.ctid = any(array(select f.place from flows f where f.queue is null)) returning w.*
    ), rechecks as (
        insert into evenkeel._recheck (queue_id, resource_id, keys, due_at)
        select w.queue_id, w.resource_id, array_agg(w.key), clock_timestamp() from gone w group by w.queue_id, w.resource_id returning queue_id
    )
    select count(evenkeel._announce(told.queue)) into queues
    from (table sent union all select (select q.name from evenkeel._queue q where q.id = r.queue_id) from rechecks r) told;
end $$;

-- Acts on a batch of the queue's due rechecks: charges flows for the time that their jobs held a key, opens the lines, and ends gatherings.
create or replace function evenkeel._recheck_lines(inout claimer evenkeel._claimer)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    due record;
    keys text[];
begin
    for due in
        select r.resource_id, array_agg(r.ctid) as places
        from (select r.ctid, r.resource_id from evenkeel._recheck r where r.queue_id = claimer.queue_id and r.due_at <= now order by r.due_at limit 200) r
        group by r.resource_id order by r.resource_id
    loop
        if due.resource_id is null then
            perform evenkeel._end_gatherings(due.places);
            claimer.has_mail := true;
            continue;
        end if;
        claimer := evenkeel._lock_resource(claimer, due.resource_id);
        continue when due.resource_id <> all(claimer.resource_ids);
        with read as (
            delete from evenkeel._recheck r where r.ctid = any(due.places) and r.queue_id + 0 = claimer.queue_id and r.resource_id = due.resource_id
            returning r.*
        ), used as materialized (
            select u.key, u.lane, sum(u.seconds) as seconds from read r, unnest(r.keys, r.lanes, r.seconds) u(key, lane, seconds)
            where (select true from evenkeel._waiter w where w.resource_id = due.resource_id order by w.key limit 1) group by 1, 2
        ), charged as (
            update evenkeel._waiter w set vtime = w.vtime + u.seconds / w.weight
            from (select w.ctid, u.seconds from used u, evenkeel._waiter_of(u.lane, due.resource_id, u.key) w offset 0) u where w.ctid = u.ctid
        )
        select array_agg(distinct u.key) into keys from used u;
        if keys is not null then
            claimer.has_mail := evenkeel._open_lines(claimer.queue_id, due.resource_id, keys) or claimer.has_mail;
        end if;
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

-- Opens the lines that no claim has come for, as when the worker that freed a key has left or is busy. This waits for no lock.
create or replace function evenkeel._recheck_overdue_lines(overdue_by interval) returns void
language plpgsql as $$
declare
    due_by timestamptz := clock_timestamp() - overdue_by;
    claimer evenkeel._claimer;
    resource record;
begin
    claimer.resource_ids := '{}';
    claimer.is_contended := true;
    -- A resource has no claims of its own to read its notes.
    for resource in
        select q.id from (select n.queue from evenkeel._note n where n.queue > chr(1) and n.queue < chr(2) order by n.queue limit 1) n, evenkeel._queue q
        where q.name = n.queue
    loop
        claimer := evenkeel._lock_resource(claimer, resource.id);
    end loop;
    loop
        select r.queue_id into claimer.queue_id from evenkeel._recheck r where r.queue_id > coalesce(claimer.queue_id, 0) order by r.queue_id, r.due_at limit 1;
        exit when not found;
        if (select r.due_at from evenkeel._recheck r where r.queue_id = claimer.queue_id order by r.due_at limit 1) <= due_by then
            claimer := evenkeel._recheck_lines(claimer);
        end if;
    end loop;
end $$;
