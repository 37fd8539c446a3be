-- Lets a picked job start only if every key of a resource that it uses has room.

-- _admit's answer for each of these pairs, with what stands in its line. `granted` is room that is kept for flows that were woken,
-- and `most_cost` the largest cost that can ever fit.
create or replace function evenkeel._read_key_rooms(resources text[], keys text[], now timestamptz)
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
    ) named, evenkeel._read_group_rooms(named.q, named.keys, now) s
$$;

-- The same for the keys of these uses, each with the cost of its last use.
create or replace function evenkeel._read_use_rooms(uses jsonb, now timestamptz)
returns table (
    cost int, resource text, key text, resource_id int, is_defined boolean, paused boolean, snoozed_until timestamptz, held_until timestamptz,
    concurrency int, running int, rate evenkeel._rate, spent float8, room int, granted int, has_line boolean, most_cost int,
    throttled_until timestamptz
)
language sql stable as $$
    select (u.costs -> (k.resource || chr(1) || k.key))::int, k.* from (
        select array_agg(u.resource) as resources, array_agg(u.key) as keys, jsonb_object_agg(u.resource || chr(1) || u.key, u.cost) as costs
        from jsonb_to_recordset(uses) u(resource text, key text, cost int)
    ) u, evenkeel._read_key_rooms(u.resources, u.keys, now) k
$$;

-- Keeps those of these locked jobs for which every key has room, counts them under their keys, and charges the rates of those.
-- The groups in `group_keys` have these `weights`.
create or replace function evenkeel._admit_uses(inout claimer evenkeel._claimer, inout picks tid[], group_keys text[], weights int[])
language plpgsql as $$
#variable_conflict use_variable
declare
    uses evenkeel._use[];
    wanted jsonb;
    resource record;
    ids jsonb := '{}';
    rules record;
    chosen record;
    joining evenkeel._waiter[];
begin
    uses := array(
        select (j.ctid, j.id, j.lane, j.group_key, j.use ->> 'resource', j.use ->> 'key', (j.use -> 'cost')::int)::evenkeel._use
        from unnest(picks) p(place), lateral (
            select j.ctid, j.id, j.lane, j.group_key, jsonb_array_elements(j.options -> 'uses') as use from evenkeel._ready j where j.ctid = p.place
        ) j);
    for resource in
        select r.*, evenkeel._try_queue_id(evenkeel._resource_row_name(r.name)) as id
        from (
            select k.resource as name, jsonb_agg(k) as keys
            from (select u.resource, u.key, least(sum(u.cost), 2147483647) as cost from unnest(uses) u group by 1, 2) k group by 1
        ) r order by id
    loop
        claimer := evenkeel._lock_resource(claimer, resource.id);
        if resource.id = any(claimer.resource_ids) then
            ids := ids || jsonb_build_object(resource.name, resource.id);
            wanted := coalesce(wanted, '[]') || resource.keys;
        else
            claimer.skipped := claimer.skipped || array(select distinct u.lane from unnest(uses) u where u.resource = resource.name);
        end if;
    end loop;

    claimer.now := clock_timestamp();
    select bool_and(k.cost <= k.room and k.granted = 0 and not k.has_line) as all_fit, bool_or((k.rate).claims is not null) as have_rates,
        jsonb_object_agg(k.resource || chr(1) || k.key, k.place) as places, array_agg(k.room - k.granted) as free, array_agg(k.has_line) as has_line,
        array_agg(k.most_cost) as most_costs, array_agg(k.held_until is not null) as are_held, array_agg(k.rate) as rates, array_agg(k.spent) as spent
    into rules from (select k.*, row_number() over () as place from evenkeel._read_use_rooms(wanted, claimer.now) k) k;
    if rules.all_fit is not true or claimer.skipped <> '{}' then
        chosen := evenkeel._choose_users(claimer, picks, uses, ids, rules, group_keys, weights);
        claimer := chosen.claimer;
        joining := chosen.joining;
        picks := array(select p.place from unnest(picks) p(place) where p.place not in (select unnest(chosen.refused)));
        uses := array(select u from unnest(uses) u where u.place not in (select unnest(chosen.refused)));
    end if;

    insert into evenkeel._holding (job_id, resource_id, key, cost, lane, since)
    select u.job_id, (ids -> u.resource)::int, u.key, u.cost, u.lane, claimer.now from unnest(uses) u;
    if rules.have_rates then
        perform evenkeel._charge_buckets((ids -> k.resource)::int, array_agg(k.key), array_agg(rules.rates[k.place]), array_agg(rules.spent[k.place]), array_agg(k.cost), claimer.now)
        from (
            select u.resource, u.key, sum(u.cost)::int as cost, (rules.places -> (u.resource || chr(1) || u.key))::int as place from unnest(uses) u group by 1, 2
        ) k group by k.resource;
    end if;
    -- Last, or the lines would be granted the room that these jobs have just taken.
    if joining is not null then
        claimer.has_mail := evenkeel._join_lines(claimer.queue_id, joining) or claimer.has_mail;
    end if;
end $$;

-- Gives the keys' room to these jobs in order, and returns those that get none. Nobody passes a key's line without a grant. The flow
-- of a refused job joins the line of a key that holds it back, and takes nothing of its other keys.
create or replace function evenkeel._choose_users(
    inout claimer evenkeel._claimer, picks tid[], uses evenkeel._use[], ids jsonb, rules record, group_keys text[], weights int[],
    out refused tid[], out joining evenkeel._waiter[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := claimer.now;
    free int[] := rules.free;
    asleep bytea[] := claimer.asleep;
    use record;
    left_over bigint[];
    blocker evenkeel._waiter;
    -- How surely a key keeps the job waiting, and the surest so far.
    weight int;
    worst int := 0;
    kept int;
    served bytea[] := '{}';
    oversized tid[];
    grants tid[];
    -- Grants that are used now, of keys that others wait for: one for each job, and that of the job at hand.
    contested tid[];
    contested_grant tid;
begin
    for use in
        select u.*, w.ctid as grant_place, w.cost as granted, (uses[u.ordinality + 1]).place is distinct from u.place as is_last
        from (select u.*, (ids -> u.resource)::int as resource_id, (rules.places -> (u.resource || chr(1) || u.key))::int as rule from unnest(uses) with ordinality u) u
        left join lateral (select * from evenkeel._waiter_of(u.lane, u.resource_id, u.key) w where w.granted_until > now) w on true
    loop
        grants := case when use.granted is null then grants else grants || use.grant_place end;
        if use.lane = any(asleep) or use.lane = any(claimer.skipped) then
            refused := refused || use.place;
            continue;
        end if;
        left_over := coalesce(left_over, free);
        kept := case when use.granted is not null and use.lane <> all(served) then use.granted end;
        left_over[use.rule] := left_over[use.rule] + coalesce(kept, 0) - use.cost;
        weight := case
            when use.cost > rules.most_costs[use.rule] then 4 when rules.are_held[use.rule] then 3 when left_over[use.rule] < 0 then 2
            when kept is null and rules.has_line[use.rule] then 1 end;
        if weight > worst then
            worst := weight;
            blocker := (use.lane, use.resource_id, use.key, claimer.queue_id, use.group_key,
                coalesce(weights[array_position(group_keys, use.group_key)], 1), use.cost, case when weight = 4 then float8 'infinity' end, now, null, 0);
        end if;
        contested_grant := case when kept is not null and rules.has_line[use.rule] then use.grant_place else contested_grant end;
        continue when not use.is_last;

        if worst = 0 then
            free := left_over;
            served := served || use.lane;
            contested := case when contested_grant is null then contested else contested || contested_grant end;
        elsif worst = 4 and not evenkeel._is_lane_of_one_cost(use.lane, use.group_key) then
            oversized := oversized || use.place;
        else
            refused := refused || use.place;
            joining := joining || blocker;
            asleep := asleep || use.lane;
        end if;
        worst := 0;
        left_over := null;
        contested_grant := null;
    end loop;
    if contested is not null then
        asleep := asleep || evenkeel._rejoin_lines(contested, picks, asleep, group_keys, weights);
    end if;
    claimer.asleep := asleep;

    if oversized is not null then
        -- A cost that can never fit waits in a flow of its own, so that cheaper jobs go on.
        update evenkeel._ready j set lane = j.lane || int8send(hashtextextended(j.options ->> 'uses', 0)) where j.ctid = any(oversized);
        refused := refused || oversized;
        claimer.has_mail := true;
    end if;
    if grants is not null then
        -- A cheap job that another key holds back gives up its grants too, unless that keeps happening.
        with returned as (
            update evenkeel._waiter w set granted_until = now, grants = case when w.lane = any(served) then 0 else w.grants end
            where w.ctid = any(grants) and (w.lane || '' = any(served) or (w.lane || '' = any(asleep) and w.cost = 1 and w.grants < 3))
            returning w.*
        )
        insert into evenkeel._recheck (queue_id, resource_id, keys, due_at)
        select claimer.queue_id, w.resource_id, array_agg(w.key), now from returned w where w.lane <> all(served) group by w.resource_id;
    end if;
end $$;

create or replace function evenkeel._is_lane_of_one_cost(lane bytea, group_key text) returns boolean
language sql immutable as $$
    select length(lane) > 8 + octet_length(group_key) + 9
$$;
