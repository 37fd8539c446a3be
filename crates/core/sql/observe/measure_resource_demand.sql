-- The part of measure_demand.sql for jobs that use resources.

-- How many jobs that use resources could start now, up to `most`, in these groups, or if `is_all` in any. Jobs take the room of their
-- keys and groups in turn, as in a claim. `outlook` is _forecast_queue's, and `taken` has for each group the jobs that are already counted.
-- It is not whole if there were too many flows to read.
create or replace function evenkeel._could_start_with_uses(
    q evenkeel._queue, streams bytea[], by_group jsonb, group_keys text[], is_all boolean, outlook record, taken jsonb, most bigint, now timestamptz,
    out jobs bigint, out is_whole boolean
)
language plpgsql stable as $$
#variable_conflict use_variable
declare
    most_flows constant int := 2000;
    lapsed_ids bigint[];
    flows jsonb;
    -- The rooms of groups and of keys, the largest cost of each key, and the place of each among those.
    rooms bigint[];
    most_costs int[];
    places jsonb;
    flow record;
    job record;
begin
    select 0, true into jobs, is_whole;
    if most <= 0 or not exists (select from evenkeel._queue resource where resource.name > chr(1) and resource.name < chr(2)) then
        return;
    end if;
    lapsed_ids := evenkeel._lapsed_holders(now);
    flows := (
        select jsonb_agg(f) from (
            (select f.lane, j.group_key, j.options -> 'uses' as uses
            from evenkeel._flows_that_may_start(q.id, streams, by_group, group_keys, is_all, lapsed_ids, most_flows + 1, now) f(lane), lateral (
                select * from evenkeel._ready j where j.lane = f.lane order by j.priority desc, j.id limit 1
            ) j order by j.priority desc, j.id)
            union all
            select null, d.* from jsonb_to_recordset(outlook.due_uses) d(group_key text, uses jsonb) where is_all or d.group_key = any(group_keys)
        ) f);
    if flows is null then
        return;
    end if;
    is_whole := (select count(f.lane) <= most_flows from jsonb_to_recordset(flows) f(lane text));

    select array_agg(r.room), array_agg(r.most_cost), jsonb_object_agg(r.name, r.place) into rooms, most_costs, places
    from (
        select r.*, row_number() over () as place from (
            select chr(1) || g.group_key as name, g.room - coalesce((taken -> g.group_key)::int, 0) as room, null::int as most_cost
            from evenkeel._forecast_group_rooms(q, array(select distinct f.group_key from jsonb_to_recordset(flows) f(group_key text)), null, outlook.lapsed, now) g
            union all
            -- Room that is kept for the first in line is of use only once that fits.
            select k.resource || chr(1) || k.key, case when k.has_line and room.jobs > k.granted and room.jobs - k.granted < (
                select (l.waiter).cost from (select * from evenkeel._read_line(k.resource_id, k.key, now) offset 0) l
                where (l.waiter).cost <= k.most_cost and evenkeel._held_otherwise(array[l.place], now) = '{}' limit 1
            ) then k.granted else room.jobs end, k.most_cost
            from evenkeel._read_use_rooms(jsonb_path_query_array(flows, 'strict $[*].uses[*]'), now) k, evenkeel._room(k.concurrency, k.running - (
                select coalesce(sum(h.cost), 0)::int from evenkeel._holding h
                where lapsed_ids <> '{}' and h.key = k.key and h.resource_id = k.resource_id and h.job_id + 0 = any(lapsed_ids)
            ), k.rate, k.spent, k.held_until) room(jobs)
        ) r
    ) r;

    for flow in select f.*, (places -> (chr(1) || f.group_key))::int as place from jsonb_to_recordset(flows) f(lane bytea, group_key text, uses jsonb) loop
        continue when rooms[flow.place] <= 0;
        for job in
            select needs.* from (
                select flow.uses where flow.lane is null
                union all
                (select j.options -> 'uses' from evenkeel._ready j where j.lane = flow.lane order by j.priority desc, j.id limit most + 100)
            ) j(uses), lateral (
                select array_agg((places -> (u.resource || chr(1) || u.key))::int) as places, array_agg(u.cost) as costs
                from jsonb_to_recordset(j.uses) u(resource text, key text, cost int)
            ) needs
        loop
            -- A cost that can never fit is passed over. Any other keeps the rest of its flow waiting.
            continue when exists (select from unnest(job.places, job.costs) u(place, cost) where u.cost > most_costs[u.place]);
            exit when exists (select from unnest(job.places, job.costs) u(place, cost) where u.cost > rooms[u.place]);
            for i in 1 .. cardinality(job.places) loop
                rooms[job.places[i]] := rooms[job.places[i]] - job.costs[i];
            end loop;
            rooms[flow.place] := rooms[flow.place] - 1;
            jobs := jobs + 1;
            exit when jobs = most or rooms[flow.place] = 0;
        end loop;
        exit when jobs = most;
    end loop;
end $$;

-- The running jobs of all queues that hold a key, and whose lease has run out.
create or replace function evenkeel._lapsed_holders(now timestamptz) returns bigint[]
language sql stable as $$
    select array(
        select r.id from evenkeel._running r where r.id = any(array(select h.job_id from evenkeel._holding h))
            and evenkeel._is_lapsed(r, (select array(select w.id from evenkeel._worker w where evenkeel._holds_lease(w, now))), now))
$$;

-- The lanes of these groups' flows, and if `is_all` of those whose key may have room again. So groups that sleep on cost nothing and hide nobody.
create or replace function evenkeel._flows_that_may_start(
    queue_id int, streams bytea[], by_group jsonb, group_keys text[], is_all boolean, lapsed_ids bigint[], most int, now timestamptz
) returns setof bytea
language sql stable as $$
    (select f.lane from unnest(group_keys) g(key), unnest(evenkeel._streams_of_group(streams, by_group, g.key)) s(stream), lateral (
        with recursive hop(lane) as (
            select evenkeel._lane(s.stream, g.key)
            union all
            select following.lane from hop, lateral (
                select j.lane from evenkeel._ready j where j.lane > hop.lane and j.lane < evenkeel._past_lane(s.stream, g.key) order by j.lane limit 1
            ) following
        )
        select hop.lane from hop offset 1
    ) f limit most)
    union
    select w.lane from (
        select r.resource_id, unnest(r.keys) as key from evenkeel._queue q, lateral (
            select * from evenkeel._recheck r where r.queue_id = q.id and r.due_at <= now order by r.due_at limit most
        ) r
        -- This reads every queue, so it is only for those that have a flow in a line.
        where (select true from unnest(streams) s(stream), lateral (
            select from evenkeel._waiter w where w.lane between s.stream and evenkeel._past_stream(s.stream) order by w.lane limit 1
        ) w limit 1)
        union select h.resource_id, h.key from evenkeel._holding h where h.job_id = any(lapsed_ids)
    ) k, lateral (
        select w.lane from evenkeel._waiter w where w.resource_id = k.resource_id and w.key = k.key and w.queue_id = $1 order by w.vtime limit most
    ) w
    where is_all
    limit most
$$;
