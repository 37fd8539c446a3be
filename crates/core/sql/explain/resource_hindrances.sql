-- All that its resources have against a waiting job whose flow has this lane, in the order in which `explain` gives it.
create or replace function evenkeel._resource_hindrances(lane bytea, uses jsonb, now timestamptz) returns table (reason text, details jsonb)
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return query
    with keys as materialized (
        select k.*, m.tier, l.concurrency_source, l.rate_source, jsonb_build_object('resource', k.resource, 'key', k.key) as names,
            (select q.paused from evenkeel._queue q where q.id = k.resource_id) as is_wholly_paused,
            evenkeel._refilled_for(k.cost, k.rate, k.spent, k.throttled_until, now) as refilled_at
        from evenkeel._use_standings(uses, now) k
        left join lateral (select * from evenkeel._tier_member m where m.group_key = k.key limit 1) m on true,
        evenkeel._resource_limits_of(k.resource_id, m.tier, k.key) l
    ), reasons(rank, reason, details) as (
        select distinct 1, 'resource_undefined', k.names - 'key' from keys k where not k.is_defined
        union all select 2, 'cost_too_high', k.names || jsonb_build_object('cost', k.cost, 'most', k.most_cost, 'is_burst', k.most_cost <> k.concurrency)
            from keys k where k.cost > k.most_cost
        union all (select distinct on (k.resource, case when not k.is_wholly_paused then k.key end)
            3, 'resource_paused', k.names || jsonb_build_object('is_whole', k.is_wholly_paused) from keys k where k.paused)
        union all select 4, 'resource_snoozed', k.names || jsonb_build_object('until', k.snoozed_until) from keys k where k.snoozed_until is not null
        union all select 5, 'resource_at_limit', k.names || jsonb_build_object(
                'cost', k.cost, 'limit', k.concurrency, 'source', k.concurrency_source, 'tier', k.tier, 'in_use', k.running, 'holders', array(
                    select h.job_id from evenkeel._holding h where h.key = k.key and h.resource_id = k.resource_id order by h.since, h.job_id limit 20))
            from keys k where k.cost <= k.most_cost and k.cost > k.concurrency - k.running
        union all select 6, 'resource_throttled', k.names || jsonb_build_object(
                'cost', k.cost, 'until', k.refilled_at, 'rate', k.rate, 'source', k.rate_source, 'tier', k.tier)
            from keys k where k.cost <= k.most_cost and k.refilled_at is not null
        union all select 7, 'resource_reserved', k.names || jsonb_build_object('job', j.id)
            from keys k, lateral (
                -- Flows with a grant come before those in line, and this job's own before the others.
                select ahead.lane from (
                    select (w.lane <> lane)::int - 2 as place, w.lane from evenkeel._waiter w
                    where w.resource_id = k.resource_id and w.key = k.key and w.granted_until > now and (w.lane = lane or k.cost > k.room - k.granted)
                    union all select l.place, (l.waiter).lane
                    from evenkeel._line(k.resource_id, k.key, now) with ordinality l(stored_at, waiter, used, place)
                    -- A flow that has no place passes those that have one, even if it has yet to join the line.
                    where (select bool_or(h.lane = lane) or not bool_or(h.lane = (l.waiter).lane)
                        from evenkeel._holding h where h.key = k.key and h.resource_id = k.resource_id) is not false
                ) ahead order by ahead.place limit 1
            ) first, evenkeel._first_in(first.lane) j
            where k.cost <= k.room and first.lane <> lane
    )
    select r.reason, r.details from reasons r order by r.rank, r.details ->> 'resource' collate "C", r.details ->> 'key' collate "C";
end $$;
