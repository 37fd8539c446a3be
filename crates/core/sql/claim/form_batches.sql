-- Gathers jobs into batches, and starts them together.
--
-- A batch is the jobs of one flow that one call of a handler gets. Its leader takes its turn and starts as any job does, and holds the
-- batch's one place under each limit. The others, its riders, then follow as far as the rates allow. Having no era, they are in no count.
-- `claimer.batches` has for each kind that runs in batches its `size`, the seconds to `gather`, and whether it `shares_sequences`.

-- A job runs `alone` once a batch with it has failed as a whole.
create or replace function evenkeel._may_share_call(options jsonb, rescues int, now timestamptz) returns boolean
language sql stable as $$
    select (options ? 'alone' or (options ->> 'deadline')::timestamptz <= now) is not true and not evenkeel._is_suspect(rescues)
$$;

-- Of each such flow's picks, keeps the first as a leader and locks its riders. Its next batch is left to the next pass, so that each is full.
create or replace function evenkeel._form_batches(
    inout claimer evenkeel._claimer, inout picks tid[], inout cut_key text, inout has_set_aside boolean, out batches evenkeel._batch[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    picked tid[] := picks;
    job record;
    seen bytea[] := '{}';
    flow evenkeel._arrival;
    alarms tid[];
    batch record;
begin
    picks := '{}';
    for job in
        select j.* from unnest(picked) p(place), lateral (
            select j.ctid, j.id, j.lane, j.kind, j.group_key, j.priority, j.run_at,
                case when evenkeel._may_share_call(j.options, j.rescues, claimer.now) then (claimer.batches -> j.kind -> 'size')::int end as size,
                make_interval(secs => (claimer.batches -> j.kind -> 'gather')::float8) as gather
            from evenkeel._ready j where j.ctid = p.place offset 0
        ) j
    loop
        if job.size is null then
            picks := picks || job.ctid;
            continue;
        elsif job.lane = any(seen) then
            continue;
        elsif claimer.batched_bytes >= evenkeel._batch_bytes() then
            cut_key := job.group_key;
            exit;
        end if;
        seen := seen || job.lane;

        select (job.lane, job.kind, job.group_key, greatest(job.priority, max(f.priority)), least(job.id, min(f.floor)), false)::evenkeel._arrival as flow,
            array_agg(f.alarm) filter (where f.alarm is not null) as alarms
        into batch from (
            select a.priority, a.floor, null::tid as alarm from evenkeel._account_of(claimer.book, claimer.pool, job.group_key) a where a.lane = job.lane
            union all select f.priority, f.floor, null from evenkeel._flow f where f.lane = job.lane and f.book = claimer.book
            union all select (r.gathering).priority, (r.gathering).floor, r.ctid from evenkeel._recheck r where (r.gathering).lane = job.lane
        ) f;
        flow := batch.flow;
        alarms := batch.alarms;
        if job.run_at + job.gather > claimer.now and evenkeel._keep_gathering(claimer, flow, job.size, job.gather) then
            claimer.asleep := claimer.asleep || job.lane;
            claimer.has_alarms := true;
            has_set_aside := true;
            continue;
        elsif alarms is not null then
            -- Jobs that the batch leaves behind must get back into their group's turns.
            perform evenkeel._end_gatherings(alarms);
            claimer.has_mail := true;
        end if;

        batch := evenkeel._lock_riders(job.ctid, flow, job.size, (claimer.batches -> job.kind -> 'shares_sequences')::boolean, claimer.now);
        picks := picks || job.ctid;
        batches := batches || (job.id, batch.riders)::evenkeel._batch;
        claimer.batched_bytes := claimer.batched_bytes + batch.bytes;
    end loop;
end $$;

-- Whether the flow is to wait for more jobs. It then leaves its group's turns, until a job arrives or the alarm that this sets is due.
create or replace function evenkeel._keep_gathering(claimer evenkeel._claimer, flow evenkeel._arrival, size int, gather interval) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    until timestamptz;
begin
    select min(j.run_at) + gather, max(j.priority), min(j.id) into until, flow.priority, flow.floor
    from (
        select j.id, j.priority, j.run_at, evenkeel._payload_bytes(j.payload, j.options) as bytes from evenkeel._ready j
        where j.lane = flow.lane and j.priority <= flow.priority and j.id >= flow.floor order by j.priority desc, j.id limit size
    ) j
    having count(*) < size and sum(j.bytes) < evenkeel._batch_bytes() and min(j.run_at) + gather > claimer.now;
    if not found then
        return false;
    end if;
    insert into evenkeel._recheck (queue_id, keys, due_at, gathering) select claimer.queue_id, '{}', until, flow
    where not exists (
        select from evenkeel._recheck r where (r.gathering).lane = flow.lane and r.due_at + interval '0' between clock_timestamp() and until
            and (r.gathering).priority >= flow.priority and (r.gathering).floor <= flow.floor);
    return true;
end $$;

-- Needs no lock.
create or replace function evenkeel._end_gatherings(alarms tid[]) returns void
language sql as $$
    with rung as (
        delete from evenkeel._recheck r where r.ctid = any(array(
            select due.ctid from evenkeel._recheck due where due.ctid = any(alarms) and due.resource_id is null for update skip locked))
        returning r.queue_id, r.gathering
    )
    insert into evenkeel._mail (queue, entries, arrivals)
    select (select q.name from evenkeel._queue q where q.id = r.queue_id), count(*), array_agg(r.gathering) from rung r group by r.queue_id
$$;

-- Locks the riders of a leader, in order. `bytes` counts the work of moving a job as a kilobyte.
create or replace function evenkeel._lock_riders(
    leader tid, flow evenkeel._arrival, size int, shares_sequences boolean, now timestamptz, out riders tid[], out bytes bigint
)
language plpgsql as $$
#variable_conflict use_variable
declare
    most_bytes int := evenkeel._batch_bytes();
    has_moves boolean := exists (select from evenkeel._kind_move);
begin
    select array_agg(j.place) filter (where j.place <> leader), sum(j.bytes + 1000) into riders, bytes
    from (
        select j.*, sum(j.bytes) over (rows unbounded preceding) - j.bytes as earlier_bytes from (
            select member.* from (
                select j.ctid, j.id, j.options, evenkeel._payload_bytes(j.payload, j.options) as bytes from evenkeel._ready j where j.ctid = leader
                union all
                select * from (
                    select j.ctid, j.id, j.options, evenkeel._payload_bytes(j.payload, j.options) from evenkeel._ready j
                    where j.lane = flow.lane and j.priority <= flow.priority and j.id >= flow.floor and j.ctid <> leader
                        and evenkeel._may_share_call(j.options, j.rescues, now)
                        and case when j.options ? 'sequence_key' then j.id = (
                            select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(j.queue, j.group_key, j.options)) h)
                            and not (has_moves and evenkeel._awaits_move(j.queue, j.kind, j.group_key, j.options)) else true end
                    order by j.priority desc, j.id limit size for update skip locked
                ) others
            ) j, lateral (
                select j.ctid as place, j.bytes
                union all
                select * from evenkeel._lock_followers(j.ctid, size - 1, now) where shares_sequences and j.options ? 'sequence_key'
            ) member
            limit size
        ) j
    ) j
    where j.earlier_bytes < most_bytes;
end $$;

-- Locks the jobs that follow the first of a sequence, up to one that could not be in its batch.
create or replace function evenkeel._lock_followers(first tid, most int, now timestamptz) returns table (place tid, bytes int)
language plpgsql as $$
#variable_conflict use_variable
declare
    head evenkeel._ready := (select j from evenkeel._ready j where j.ctid = first);
    lane bytea := evenkeel._ready_lane(head.queue, head.kind, head.group_key, false, head.options);
    last_id bigint := head.id;
    member record;
begin
    for member in
        select s.job_id, j.* from (
            select s.job_id from evenkeel._sequence s where s.sequence = evenkeel._sequence_of(head.queue, head.group_key, head.options)
            order by s.waiting, s.job_id offset 1 limit most
        ) s left join lateral (
            select j.ctid, evenkeel._payload_bytes(j.payload, j.options) as bytes from evenkeel._ready j
            where j.ctid = (select r.place from evenkeel._ready_row(s.job_id) r) and evenkeel._may_share_call(j.options, j.rescues, now)
                and evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options) = lane
            for update skip locked
        ) j on true
    loop
        -- Jobs that have started go by their ids, so one that committed late would pass the others.
        exit when member.ctid is null or member.job_id < last_id;
        last_id := member.job_id;
        place := member.ctid;
        bytes := member.bytes;
        return next;
    end loop;
end $$;

-- Starts up to `most` riders of those batches whose leaders have just started, and returns their ids.
create or replace function evenkeel._start_riders(
    inout claimer evenkeel._claimer, q evenkeel._queue, present float8, batches evenkeel._batch[], has_group_rates boolean, most int, out ids bigint[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    batch evenkeel._batch;
    leader record;
    riders tid[];
    rule record;
    held record;
begin
    foreach batch in array batches loop
        riders := batch.riders[:coalesce(most - coalesce(cardinality(ids), 0), cardinality(batch.riders))];
        continue when (riders <> '{}') is not true;
        select r.ctid, r.group_key, r.options -> 'uses' as uses into leader from evenkeel._running r where r.id = any(array[batch.leader]);
        continue when not found;

        claimer.now := clock_timestamp();
        if has_group_rates then
            select * into rule from evenkeel._read_group_room(q, leader.group_key, claimer.now);
            if (rule.rate).claims is not null then
                riders := riders[:evenkeel._room(null, null, rule.rate, rule.spent, rule.throttled_until)];
            end if;
        end if;
        if leader.uses is not null and riders <> '{}' then
            riders := evenkeel._admit_riders(batch.leader, leader.uses, riders, claimer.now);
        end if;
        continue when riders = '{}';

        update evenkeel._running r set batch = r.id where r.ctid = leader.ctid;
        ids := ids || (evenkeel._move_to_running(claimer, riders, null, batch.leader)).ids;
        if has_group_rates then
            held := evenkeel._charge_buckets(q.id, array[leader.group_key], array[rule.rate], array[rule.spent], array[cardinality(riders)], claimer.now);
            if held.held_keys is not null then
                perform evenkeel._set_accounts_asleep(claimer, present, held.held_keys, held.held_untils);
                claimer.has_order := true;
            end if;
        end if;
    end loop;
end $$;

-- Keeps these riders up to the first for which a key has no room, and charges the keys' rates. The leader's place under a key's limit
-- grows to the batch's largest cost. A rider's own row in _holding takes no room, and is there for it to settle or snooze.
create or replace function evenkeel._admit_riders(leader bigint, uses jsonb, inout riders tid[], now timestamptz)
language plpgsql as $$
#variable_conflict use_variable
declare
    fitting int;
begin
    with keys as materialized (
        select * from evenkeel._read_use_rooms(uses, now)
    ), costs as materialized (
        select p.rank, j.id, k.resource_id, k.key, k.rate, k.spent, u.cost,
            u.cost > k.cost + greatest(k.concurrency - k.running - k.granted, 0) or ((k.rate).claims is not null and
                sum(u.cost) over (partition by k.resource_id, k.key order by p.rank) > evenkeel._room(null, null, k.rate, k.spent, k.throttled_until)
            ) as is_refused
        from unnest(riders) with ordinality p(place, rank), lateral (select j.id, j.options from evenkeel._ready j where j.ctid = p.place offset 0) j,
            jsonb_to_recordset(j.options -> 'uses') u(resource text, key text, cost int), keys k
        where k.resource = u.resource and k.key = u.key
    ), admitted as materialized (
        select c.* from costs c where (c.rank >= (select min(refused.rank) from costs refused where refused.is_refused)) is not true
    ), by_key as materialized (
        select a.resource_id, a.key, a.rate, a.spent, least(sum(a.cost), 2147483647)::int as total, max(a.cost) as largest, max(a.rank) as riders
        from admitted a group by 1, 2, 3, 4
    ), held as (
        insert into evenkeel._holding (job_id, resource_id, key, cost, lane, since, settled)
        select a.id, a.resource_id, a.key, 0, '', now, a.cost from admitted a
    ), grown as (
        update evenkeel._holding h set cost = k.largest, settled = h.cost from by_key k
        where h.job_id = any(array[leader]) and h.resource_id + 0 = k.resource_id and h.key || '' = k.key and h.cost < k.largest
    )
    select coalesce(max(k.riders), 0) into fitting from (
        select k.riders, case when (k.rate).claims is not null then evenkeel._charge_buckets(k.resource_id, array[k.key], array[k.rate], array[k.spent], array[k.total], now) end
        from by_key k offset 0
    ) k;
    riders := riders[:fitting];
end $$;
