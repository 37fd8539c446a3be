-- Counts a queue's jobs by state, and those that are held back by cause.

-- A row of the view `queues`, but for the name, from one of _queues_in_use. No count but that of running jobs reads more than `cap` rows.
create or replace function evenkeel._queue_info(queue text, in_use record)
returns table (
    scheduled bigint, ready bigint, running bigint, succeeded bigint, dead bigint, cancelled bigint,
    oldest_wait_seconds float8, demand bigint, groups_at_limit bigint, lower_bounds text[],
    is_paused boolean, throttled_until timestamptz, workers bigint, unserved_kinds text[],
    concurrency int, concurrency_source text, declared_concurrency int,
    rate jsonb, rate_source text, declared_rate jsonb,
    group_concurrency int, group_concurrency_source text, declared_group_concurrency int,
    group_rate jsonb, group_rate_source text, declared_group_rate jsonb,
    last_died_at timestamptz, suspended bigint, held_back jsonb, max_waiting int, max_waiting_source text, declared_max_waiting int
)
language plpgsql stable rows 1 as $$
#variable_conflict use_variable
declare
    cap constant int := 10000;
    now timestamptz := clock_timestamp();
    q evenkeel._queue := evenkeel._queue_row(queue);
    wanted record;
    at_limit record;
    oldest timestamptz;
    causes record;
begin
    select count(*), min(j.run_at) into ready, oldest
    from (
        select j.run_at from unnest(in_use.every) s(stream), lateral (
            select j.run_at from evenkeel._ready j
            where j.lane between s.stream and evenkeel._past_stream(s.stream) order by j.lane limit cap + 1
        ) j
        limit cap + 1
    ) j;
    if ready > cap then
        oldest := least(oldest, (select min(j.run_at) from evenkeel._oldest_ready_jobs(queue, 1000) j));
    end if;
    oldest_wait_seconds := greatest(date_part('epoch', now - oldest), 0);

    scheduled := (select count(*) from (
        select from evenkeel._scheduled j where j.queue = q.name and j.run_at < evenkeel._never() order by j.run_at limit cap + 1) j);
    running := (select count(*) from evenkeel._running j where j.queue_id = q.id);
    suspended := evenkeel._count_suspended(queue, cap + 1);
    causes := evenkeel._count_held_back(q, in_use.every, in_use.unserved_kinds, ready <= cap, now);
    if scheduled + ready + running > 0 then
        wanted := evenkeel._queue_demand(queue, in_use.open);
        at_limit := evenkeel._groups_at_limit(q, in_use.every, now);
    else
        select 0::bigint as jobs, true as is_exact into wanted;
        select '{}'::text[] as keys, true as is_exact into at_limit;
    end if;
    select f.jobs[1], f.jobs[2], f.jobs[3] into succeeded, dead, cancelled
    from (
        select array_agg((
            select count(*) from (
                select from evenkeel._finished j where j.queue = q.name and j.state = s.state order by j.finished_at limit cap + 1
            ) j)) as jobs
        from unnest('{succeeded,dead,cancelled}'::evenkeel._final_state[]) s(state)
    ) f;

    return query
    select least(scheduled, cap), least(ready, cap), running, least(succeeded, cap), least(dead, cap), least(cancelled, cap),
        oldest_wait_seconds, wanted.jobs, cardinality(at_limit.keys)::bigint,
        array_remove(array[
            case when scheduled > cap then 'scheduled' end, case when ready > cap then 'ready' end,
            case when succeeded > cap then 'succeeded' end, case when dead > cap then 'dead' end,
            case when cancelled > cap then 'cancelled' end, case when ready > cap then 'oldest_wait_seconds' end,
            case when suspended > cap then 'suspended' end, case when not causes.is_exact then 'held_back' end,
            case when not wanted.is_exact then 'demand' end, case when not at_limit.is_exact then 'groups_at_limit' end
        ], null),
        q.paused, (evenkeel._admit_queue(q, now)).throttled_until,
        in_use.workers, in_use.unserved_kinds,
        whole.concurrency, whole.concurrency_source, whole.declared_concurrency, whole.rate, whole.rate_source, whole.declared_rate,
        each.concurrency, each.concurrency_source, each.declared_concurrency, each.rate, each.rate_source, each.declared_rate,
        evenkeel._last_died_at(queue), least(suspended, cap), causes.jobs, quota.*
    from evenkeel._limits_of(q.id, true, null, null) whole, evenkeel._limits_of(q.id, false, null, null) each, evenkeel._quota_of(q.id, null, null) quota;
end $$;

-- How many of a queue's ready jobs could not start even if there were slots, as an object by cause. Each job counts under its first cause.
-- It reads up to 2,000 lanes. Unless the queue `is_small`, each lane has only its share of the rows that are read, so that a backlog hides no other.
create or replace function evenkeel._count_held_back(
    q evenkeel._queue, streams bytea[], unserved_kinds text[], is_small boolean, now timestamptz, out jobs jsonb, out is_exact boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_lanes constant int := 2000;
    most_jobs int := 10000;
    lanes bytea[];
    whole record;
begin
    if streams is null then
        select '{}', true into jobs, is_exact;
        return;
    end if;
    lanes := array(
        select hopped.lane from unnest(streams) s(stream), lateral (
            with recursive hop(lane) as (
                (select j.lane from evenkeel._ready j where j.lane >= s.stream order by j.lane limit 1)
                union all
                select (select j.lane from evenkeel._ready j where j.lane > hop.lane order by j.lane limit 1)
                from hop where hop.lane < evenkeel._past_stream(s.stream)
            )
            select hop.lane from hop where hop.lane < evenkeel._past_stream(s.stream)
        ) hopped
        limit most_lanes + 1);
    most_jobs := case when is_small then most_jobs else greatest(most_jobs / cardinality(lanes), 10) end;
    whole := evenkeel._admit_queue(q, now);

    with flows as materialized (
        select head.group_key, counted.jobs,
            case when head.kind = any(unserved_kinds) then 'unserved' when substr(l.lane, 1, 8) <> evenkeel._stream(q.name, head.kind) then 'sequence' end as cause,
            case when head.options ? 'uses' then least(counted.jobs, (
                select min(k.room / greatest(k.cost, 1)) from evenkeel._read_use_rooms(head.options -> 'uses', now) k)) else counted.jobs end as fitting
        from unnest(lanes[:most_lanes]) l(lane),
            lateral (select j.group_key, j.kind, j.options from evenkeel._ready j where j.lane = l.lane order by j.priority desc, j.id limit 1) head,
            lateral (select count(*) as jobs from (select from evenkeel._ready j where j.lane = l.lane order by j.priority desc, j.id limit most_jobs) j) counted
    ), groups as materialized (
        select f.group_key, sum(f.jobs) as jobs, sum(f.jobs) filter (where f.cause = 'unserved') as unserved,
            sum(f.jobs) filter (where f.cause = 'sequence') as behind, sum(f.jobs - f.fitting) filter (where f.cause is null) as unfit,
            coalesce(sum(f.fitting) filter (where f.cause is null), 0) as open
        from flows f group by f.group_key
    ), judged as materialized (
        select g.*, case
                when q.paused then 'queue_paused'
                when (select true from evenkeel._hold h where h.group_key = g.group_key order by h.name limit 1) then 'group_held'
                when g.paused then 'group_paused'
                when g.snoozed_until is not null then 'group_snoozed'
            end as stop
        from (
            select unnest(a.keys) as group_key, unnest(a.jobs) as jobs, unnest(a.unserved) as unserved, unnest(a.behind) as behind, unnest(a.unfit) as unfit,
                unnest(a.open) as open, unnest(s.rooms) as room, unnest(s.concurrencies) as concurrency, unnest(s.running) as running,
                unnest(s.paused) as paused, unnest(s.snoozed_untils) as snoozed_until
            from (
                select array_agg(g.group_key) as keys, array_agg(g.jobs) as jobs, array_agg(g.unserved) as unserved, array_agg(g.behind) as behind,
                    array_agg(g.unfit) as unfit, array_agg(g.open) as open
                from groups g
            ) a, evenkeel._admit(q, a.keys, now) s
        ) g
    )
    select coalesce(jsonb_object_agg(c.cause, c.jobs), '{}'),
        cardinality(lanes) <= most_lanes and (is_small or (select max(f.jobs) from flows f) < most_jobs)
    into jobs, is_exact
    from (
        select c.cause, sum(c.jobs) as jobs from (
            select g.stop, g.jobs from judged g where g.stop is not null
            union all
            select c.* from judged g, lateral (values
                ('unserved', g.unserved), ('sequence', g.behind), ('resource', g.unfit),
                (case when g.concurrency - coalesce(g.running, 0) <= g.room then 'group_at_limit' else 'group_throttled' end, g.open - g.room)
            ) c where g.stop is null
            union all
            select case when q.concurrency - whole.running <= whole.room then 'queue_at_limit' else 'queue_throttled' end, sum(least(g.open, g.room)) - whole.room
            from judged g where g.stop is null
        ) c(cause, jobs) where c.jobs > 0 group by c.cause
    ) c;
end $$;

-- The groups that have running jobs that fill their limit, or have ready jobs and a limit of 0.
create or replace function evenkeel._groups_at_limit(
    q evenkeel._queue, streams bytea[], now timestamptz, out keys text[], out is_exact boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_settings constant int := 10000;
    most_groups constant int := 2000;
    -- Groups that may have a limit of 0.
    stopped text[];
    swept text[];
    group_keys text[];
begin
    select array_agg(l.name) filter (where l.concurrency = 0), count(*) <= most_settings into stopped, is_exact
    from (
        select l.name, l.concurrency from evenkeel._limit l where l.queue_id = q.id and l.scope = 'group'
        order by l.name limit most_settings + 1
    ) l;
    if 0 = any(q.tier_concurrencies) then
        select s.group_keys into swept from evenkeel._list_ready_groups(streams, chr(1), most_groups + 1) s;
        is_exact := is_exact and coalesce(cardinality(swept), 0) <= most_groups;
    end if;

    group_keys := array(
        select r.group_key from evenkeel._running r where r.queue_id = q.id
        union select unnest(swept)
        union select g.key from unnest(stopped) g(key)
            where (
                select true from unnest(streams) s(stream), lateral (
                    select from evenkeel._ready j
                    where j.lane between evenkeel._lane(s.stream, g.key) and evenkeel._past_lane(s.stream, g.key) order by j.lane limit 1
                ) j limit 1));
    keys := '{}';
    if group_keys <> '{}' then
        keys := array(
            select s.group_key from evenkeel._read_group_rooms(q, group_keys, now) s where s.running >= s.concurrency order by s.group_key collate "C");
    end if;
end $$;

-- When the newest of a queue's stored dead jobs died, or null. Unlike their count, this moves however many there are.
create or replace function evenkeel._last_died_at(queue text) returns timestamptz
language sql stable as $$
    select coalesce(j.kept_finished_at, j.finished_at) from evenkeel._finished j
    where j.queue = _last_died_at.queue and j.state = 'dead' order by j.finished_at desc limit 1
$$;

-- A queue's jobs among the ready ones with the lowest ids. Where there are too many to read, the oldest are most likely these.
create or replace function evenkeel._oldest_ready_jobs(queue text, most int) returns table (group_key text, run_at timestamptz)
language sql stable as $$
    select j.group_key, j.run_at from (select j.queue, j.group_key, j.run_at from evenkeel._ready j order by j.id limit most) j
    where j.queue = $1
$$;
