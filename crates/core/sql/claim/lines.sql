-- Flows that a key holds back wait in its line, `_waiter`, in the order of the time that each has had of that key. Room goes to the
-- first as a grant, which keeps it for a moment, so that a flow of another queue or worker can come for it. While the first does not
-- fit, nobody gets any, so cheap jobs cannot starve a costly one. A row outlasts its grant, to remember the flow's time.
-- All of this is done under the resource's lock.

-- A flow that has been away joins at the front, so it neither gains nor loses by that. A cost that can never fit stays out of the order.
create or replace function evenkeel._join_lines(queue_id int, joining evenkeel._waiter[]) returns void
language plpgsql as $$
declare
    lately timestamptz := clock_timestamp() - interval '1 second';
begin
    insert into evenkeel._waiter as w
    select j.lane, j.resource_id, j.key, j.queue_id, j.group_key, j.cost, greatest(j.vtime, 0, (
        select first.vtime from evenkeel._waiter first
        where first.resource_id = j.resource_id and first.key = j.key and first.vtime < 'infinity' and (first.granted_until < lately) is not true
        order by first.vtime limit 1)), j.since, null, 0
    from unnest(joining) j
    on conflict on constraint _waiter_pkey do update set cost = excluded.cost, granted_until = null, since = excluded.since,
        vtime = case when w.vtime = 'infinity' then excluded.vtime else greatest(w.vtime, excluded.vtime) end
    where w.granted_until is not null or w.cost <> excluded.cost;
    perform evenkeel._open_line($1, k.resource_id, k.key) from (select distinct j.resource_id, j.key from unnest(joining) j) k;
end $$;

-- Grants what room a key has, and has its line looked at again when time alone may bring more. The caller claims from `queue_id`.
create or replace function evenkeel._open_line(queue_id int, resource_id int, key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    most constant int := 256;
    now timestamptz := clock_timestamp();
    standing record;
    waiter record;
    free bigint;
    is_held boolean;
    woken tid[];
    due_at timestamptz;
begin
    select k.* into standing from evenkeel._queue q, evenkeel._key_standings(array[substr(q.name, 2)], array[key], now) k where q.id = resource_id;
    free := standing.room - standing.granted;
    for waiter in
        select w.ctid, w.*, (select q from evenkeel._queue q where q.id = w.queue_id) as q from evenkeel._waiter w
        where w.resource_id = resource_id and w.key = key and w.granted_until is null and w.vtime < 'infinity' order by w.vtime, w.since limit most + 1
    loop
        -- A flow that something else holds back is woken without a grant, so that it goes to wait for that.
        is_held := free > 0 and (waiter.cost > standing.most_cost or (evenkeel._admit_queue(waiter.q, now)).room = 0
            or (evenkeel._admit(waiter.q, array[waiter.group_key], now)).rooms[1] = 0);
        if cardinality(woken) = most or (waiter.cost > free and not is_held) then
            due_at := case when cardinality(woken) = most then now else least(
                (select min(w.granted_until) from evenkeel._waiter w where w.resource_id = resource_id and w.key = key and w.granted_until > now),
                nullif(greatest(standing.held_until, now + interval '1 second' * least(3e9, (standing.rate).period_seconds / (standing.rate).claims
                    * (standing.spent + standing.room - free + waiter.cost - (standing.rate).burst)) + interval '1 microsecond', now), now)) end;
            insert into evenkeel._recheck (queue_id, resource_id, key, due_at) select waiter.queue_id, resource_id, key, due_at where due_at < 'infinity';
            perform evenkeel._announce((waiter.q).name, null) where found and waiter.queue_id is distinct from queue_id;
            exit;
        end if;
        free := free - case when is_held then 0 else waiter.cost end;
        -- Each grant that is not used makes the next last longer, for a consumer that seldom asks or a job that needs two.
        update evenkeel._waiter w set grants = w.grants + (not is_held)::int,
            granted_until = now + case when is_held then 0 else 2 ^ least(w.grants, 7) end * interval '250 ms'
        where w.ctid = waiter.ctid returning woken || w.ctid into woken;
    end loop;
    perform evenkeel._wake_flows(woken) where woken is not null;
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
                / coalesce((select a.weight from evenkeel._account a where a.queue_id = w.queue_id and a.group_key = w.group_key limit 1), 1)
            where w.ctid = any(array(
                select (select w.ctid from evenkeel._waiter w where w.lane = r.lane and w.resource_id + 0 = r.resource_id and w.key = r.key) from read r))
        )
        select array_agg(r.key) into keys from (select distinct r.key from read r) r
        where (select true from evenkeel._waiter w where w.resource_id = due.resource_id and w.key = r.key order by w.vtime limit 1);
        perform evenkeel._open_line(claimer.queue_id, due.resource_id, k.key) from unnest(keys) k(key);
    end loop;
end $$;

-- After a change of the limits of these keys, or with null of all.
create or replace function evenkeel._wake_lines(resource_id int, keys text[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    oversized tid[];
    queues int;
begin
    keys := coalesce(keys, array(select distinct w.key from evenkeel._waiter w where w.resource_id = resource_id));
    with freed as (
        update evenkeel._waiter w set vtime = 0, granted_until = '-infinity'
        where w.resource_id = resource_id and w.key = any(keys) and w.vtime = 'infinity' returning w.ctid
    )
    select array_agg(freed.ctid) into oversized from freed;
    perform evenkeel._wake_flows(oversized) where oversized is not null;

    with asked as (
        insert into evenkeel._recheck (queue_id, resource_id, key, due_at)
        select first.queue_id, resource_id, k.key, clock_timestamp() from unnest(keys) k(key), lateral (
            select w.queue_id from evenkeel._waiter w where w.resource_id = resource_id and w.key = k.key and w.granted_until is null order by w.vtime limit 1
        ) first
        returning queue_id
    )
    select count(evenkeel._announce(q.name, null)) into queues from evenkeel._queue q where q.id = any(array(select a.queue_id from asked a));
end $$;
