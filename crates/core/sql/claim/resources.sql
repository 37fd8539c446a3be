-- A flow is the ready jobs of one group and kind that use the same keys. It has a lane of its own, so that a full key holds up no
-- other job. One that is awake has a row in `_flow`, which sorts no later than its next job. Any other waits in a line.

create or replace function evenkeel._has_flows(streams bytea[]) returns boolean
language plpgsql stable as $$
begin
    return exists (
        select from unnest(streams) s(stream), lateral (
            select from evenkeel._flow f where f.group_lane between s.stream and evenkeel._past(s.stream) order by f.group_lane limit 1
        ) f);
end $$;

-- The flows in which each group's next jobs may be: their lanes, 0 and then where each group's end among those, and their rows. Those whose
-- resource was found locked are left out.
create or replace function evenkeel._next_flows(claimer evenkeel._claimer, keys text[], quotas int[], out lanes bytea[], out ends int[], out places tid[])
language plpgsql stable as $$
begin
    with found as materialized (
        select g.place as of_group, f.* from unnest(keys, quotas) with ordinality g(key, quota, place), unnest(claimer.streams) s(stream), lateral (
            select f.lane, f.ctid from evenkeel._flow f where f.group_lane = evenkeel._lane(s.stream, g.key) and f.lane <> all(claimer.skipped)
            order by f.priority desc, f.job_id limit g.quota + 1
        ) f
    )
    select array_agg(f.lane order by f.of_group), array_agg(f.of_group::int order by f.of_group), (select array_agg(f.ctid) from found f)
    into lanes, ends, places from (select distinct f.of_group, f.lane from found f) f;
    ends := array_prepend(0, array(select width_bucket(generate_series(1, cardinality(keys)), ends)));
end $$;

-- Replaces these rows with one for the next job of each of their flows that has one, and has not gone to sleep. Returns whether
-- that leaves fewer.
create or replace function evenkeel._renew_flows(places tid[], asleep bytea[]) returns boolean
language plpgsql as $$
declare
    kept int;
begin
    with read as (delete from evenkeel._flow f where f.ctid = any(places) returning f.group_lane, f.lane, f.group_key)
    insert into evenkeel._flow select f.group_lane, j.priority, j.id, f.lane, f.group_key
    from (select distinct * from read) f, evenkeel._first_in(f.lane) j where f.lane <> all(asleep);
    get diagnostics kept = row_count;
    return kept < cardinality(places);
end $$;

-- _admit's answer for each of these pairs, with what stands in its line. `granted` is room that is kept for flows that were woken,
-- and `most_cost` the largest cost that can ever fit.
create or replace function evenkeel._key_standings(resources text[], keys text[], now timestamptz)
returns table (
    resource text, key text, resource_id int, is_defined boolean, paused boolean, snoozed_until timestamptz, held_until timestamptz,
    concurrency int, running int, rate evenkeel._rate, spent float8, room int, granted int, has_line boolean, most_cost int,
    throttled_until timestamptz
)
language sql stable as $$
    select named.resource, s.group_key, (named.q).id, named.is_defined, (named.q).paused or s.paused, s.snoozed_until, s.held_until,
        s.concurrency, s.running, s.rate, s.spent, s.room, (
            select least(coalesce(sum(w.cost), 0), 2147483647)::int from evenkeel._waiter w
            where w.resource_id = (named.q).id and w.key = s.group_key and w.granted_until > now
        ), (
            select true from evenkeel._waiter w
            where w.resource_id = (named.q).id and w.key = s.group_key and w.granted_until is null and w.vtime < 'infinity' order by w.vtime limit 1
        ) is true, greatest(least(nullif(s.concurrency, 0), floor((s.rate).burst + 1e-9), 2147483647), 1)::int, s.throttled_until
    from (
        select u.resource, u.keys, q, evenkeel._is_defined(q.id) as is_defined
        from (select u.resource, array_agg(distinct u.key) as keys from unnest(resources, keys) u(resource, key) group by u.resource) u,
            evenkeel._queue_row(evenkeel._resource_row_name(u.resource)) q
        offset 0
    ) named, evenkeel._standings(named.q, named.keys, now) s
$$;

-- The same for the keys of these uses, each with the cost of its last use.
create or replace function evenkeel._use_standings(uses jsonb, now timestamptz)
returns table (
    cost int, resource text, key text, resource_id int, is_defined boolean, paused boolean, snoozed_until timestamptz, held_until timestamptz,
    concurrency int, running int, rate evenkeel._rate, spent float8, room int, granted int, has_line boolean, most_cost int,
    throttled_until timestamptz
)
language sql stable as $$
    select (u.costs -> (k.resource || chr(1) || k.key))::int, k.* from (
        select array_agg(u.resource) as resources, array_agg(u.key) as keys, jsonb_object_agg(u.resource || chr(1) || u.key, u.cost) as costs
        from jsonb_to_recordset(uses) u(resource text, key text, cost int)
    ) u, evenkeel._key_standings(u.resources, u.keys, now) k
$$;

-- Keeps those of these locked jobs for which every key has room, taken in order. Nobody passes a key's line without a grant. The
-- flow of any other job joins the line of a key that holds it back, and takes nothing of its other keys.
create or replace function evenkeel._admit_uses(inout claimer evenkeel._claimer, inout picks tid[])
language plpgsql as $$
#variable_conflict use_variable
declare
    picked tid[] := picks;
    named record;
    resource record;
    busy text[] := '{}';
    rules record;
    job record;
    use jsonb;
    rule int;
    cost int;
    kept int;
    blocker evenkeel._waiter;
    -- How surely a key keeps the job waiting, and the surest so far.
    weight int;
    worst int;
    joining evenkeel._waiter[];
    free bigint[];
    left_over bigint[];
    served bytea[] := '{}';
    oversized tid[];
    now timestamptz;
begin
    select array_agg(u.resource) as resources, array_agg(u.key) as keys, array_agg(distinct j.lane) as lanes into named
    -- The limit keeps the planner from reading the whole index for the order of the lanes.
    from (select j.lane, j.options from evenkeel._ready j where j.ctid = any(picks) limit cardinality(picks)) j,
        jsonb_to_recordset(j.options -> 'uses') u(resource text, key text);
    for resource in
        select r.name, evenkeel._try_queue_id(evenkeel._resource_row_name(r.name)) as id from (select distinct unnest(named.resources)) r(name) order by 2
    loop
        claimer := evenkeel._lock_resource(claimer, resource.id);
        busy := case when (resource.id = any(claimer.resource_ids)) is true then busy else busy || resource.name end;
    end loop;

    now := clock_timestamp();
    select array_agg(k.resource || chr(1) || k.key) as names, array_agg(k.resource_id) as ids, array_agg(k.room - k.granted) as free,
        array_agg(k.has_line) as has_line, array_agg(k.most_cost) as most_cost, array_agg(k.held_until is not null) as is_held, (
            select jsonb_object_agg(concat(w.lane, w.resource_id, chr(1), w.key), w.cost) from evenkeel._waiter w
            where w.lane = any(named.lanes) and w.granted_until > now
        ) as grants
    into rules from evenkeel._key_standings(named.resources, named.keys, now) k;
    free := rules.free;

    picks := '{}';
    <<jobs>>
    for job in
        select j.* from unnest(picked) p(place), lateral (
            select j.ctid, j.lane, j.group_key, j.options -> 'uses' as uses from evenkeel._ready j where j.ctid = p.place offset 0
        ) j
    loop
        continue when job.lane = any(claimer.asleep || claimer.skipped);
        left_over := free;
        blocker := null;
        worst := 0;
        for i in 0 .. coalesce(jsonb_array_length(job.uses), 0) - 1 loop
            use := job.uses -> i;
            if use ->> 'resource' = any(busy) then
                claimer.skipped := claimer.skipped || job.lane;
                continue jobs;
            end if;
            rule := array_position(rules.names, (use ->> 'resource') || chr(1) || (use ->> 'key'));
            cost := use -> 'cost';
            kept := case when job.lane <> all(served) then rules.grants -> concat(job.lane, rules.ids[rule], chr(1), use ->> 'key') end;
            left_over[rule] := left_over[rule] + coalesce(kept, 0) - cost;
            weight := case
                when cost > rules.most_cost[rule] then 4 when rules.is_held[rule] then 3 when left_over[rule] < 0 then 2
                when kept is null and rules.has_line[rule] then 1 end;
            if weight > worst then
                worst := weight;
                blocker := (job.lane, rules.ids[rule], use ->> 'key', claimer.queue_id, job.group_key, cost,
                    case when weight = 4 then float8 'infinity' end, now, null, 0);
            end if;
        end loop;

        if blocker.lane is null then
            picks := picks || job.ctid;
            free := left_over;
            served := case when job.uses is null then served else served || job.lane end;
        elsif blocker.vtime = 'infinity' and not evenkeel._is_lane_of_one_cost(job.lane, job.group_key) then
            oversized := oversized || job.ctid;
        else
            joining := joining || blocker;
            claimer.asleep := claimer.asleep || job.lane;
        end if;
    end loop;

    if oversized is not null then
        -- A cost that can never fit waits in a flow of its own, so that cheaper jobs go on.
        update evenkeel._ready j set lane = j.lane || int8send(hashtextextended(j.options ->> 'uses', 0)) where j.ctid = any(oversized);
    end if;
    if rules.grants is not null then
        -- A cheap job that another key holds back gives up its grants too, unless that keeps happening.
        with returned as (
            update evenkeel._waiter w set granted_until = now, grants = case when w.lane = any(served) then 0 else w.grants end
            where w.lane = any(served || claimer.asleep) and w.granted_until > now and (w.lane = any(served) or (w.cost = 1 and w.grants < 3))
            returning w.*
        )
        insert into evenkeel._recheck (queue_id, resource_id, key, due_at)
        select claimer.queue_id, w.resource_id, w.key, now from returned w where w.lane <> all(served);
    end if;
    if joining is not null then
        perform evenkeel._join_lines(claimer.queue_id, joining);
    end if;
end $$;

create or replace function evenkeel._is_lane_of_one_cost(lane bytea, group_key text) returns boolean
language sql immutable as $$
    select length(lane) > 8 + octet_length(group_key) + 9
$$;

-- Counts these jobs, which have just started, under their keys, and charges the rates of those.
create or replace function evenkeel._hold_resources(ids bigint[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    used record;
    admitted record;
begin
    for used in
        with held as (
            insert into evenkeel._holding (job_id, resource_id, key, cost, lane, since)
            select j.id, (select q.id from evenkeel._queue q where q.name = evenkeel._resource_row_name(u.resource)), u.key, u.cost,
                evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options), now
            from evenkeel._running j, jsonb_to_recordset(j.options -> 'uses') u(resource text, key text, cost int) where j.id = any(ids)
            returning resource_id, key, cost
        )
        select (select q from evenkeel._queue q where q.id = k.resource_id) as q, array_agg(k.key) as keys, array_agg(k.cost) as costs
        from (select h.resource_id, h.key, sum(h.cost)::int as cost from held h group by 1, 2) k group by k.resource_id
    loop
        continue when not (used.q).has_groups and array_remove((used.q).tier_rates, null) = '{}';
        admitted := evenkeel._admit(used.q, used.keys, now);
        perform evenkeel._charge((used.q).id, used.keys, admitted.rates, admitted.spent, used.costs, now) where admitted.rates is not null;
    end loop;
end $$;
