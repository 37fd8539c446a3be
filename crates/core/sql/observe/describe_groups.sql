-- Gives the figures and limits of groups, and the members of their tiers.

-- The figures and limits of these distinct groups, in the order given. Of each, at most `cap` jobs in a state are read.
create or replace function evenkeel._group_infos(streams evenkeel._queue_streams, group_keys text[]) returns setof evenkeel._group_info
language plpgsql stable strict as $$
#variable_conflict use_variable
declare
    cap constant int := 1000;
    now timestamptz := clock_timestamp();
    queue text := streams.queue_name;
    q evenkeel._queue := evenkeel._queue_row(queue);
    by_group jsonb := evenkeel._streams_by_group(streams.every, cardinality(group_keys));
    open_by_group jsonb := case when streams.open = streams.every then by_group else evenkeel._streams_by_group(streams.open, cardinality(group_keys)) end;
    outlook record := evenkeel._forecast_queue(q, now);
begin
    return query
    select g.group_key, g.tier, least(scheduled.jobs - scheduled.suspended, cap), least(ready.jobs, cap), g.running::bigint,
        greatest(date_part('epoch', now - least(ready.oldest, (
            -- The cap may have left some lanes unread.
            select min((select j.run_at from evenkeel._ready j where j.ctid = head.place))
            from unnest(own.every) s(stream), evenkeel._first_in(evenkeel._lane(s.stream, g.group_key)) head
            where ready.jobs > cap))), 0),
        least(wanted.jobs, cap),
        array_remove(array[
            case when scheduled.jobs > cap then 'scheduled' end, case when scheduled.jobs > cap and scheduled.suspended > 0 then 'suspended' end,
            case when ready.jobs > cap then 'ready' end,
            case when ready.jobs > cap then 'oldest_wait_seconds' end,
            case when wanted.jobs > cap or not (outlook.is_whole and wanted.is_whole) and wanted.jobs < least(g.room, outlook.room) then 'demand' end
        ], null),
        g.paused, g.snoozed_until, g.throttled_until, limits.*, least(scheduled.suspended, cap),
        to_jsonb(array(select jsonb_build_object('name', h.name, 'since', h.since) from evenkeel._hold h where h.group_key = g.group_key order by h.name)),
        quota.*, scheduled.is_failing
    from (
        select g.*, (select m.tier::text collate "default" from evenkeel._tier_member m where m.group_key = g.group_key) as tier
        from evenkeel._forecast_group_rooms(q, group_keys, outlook.due, outlook.lapsed, now) g offset 0
    ) g,
    lateral (
        select evenkeel._streams_of_group(streams.every, by_group, g.group_key) as every,
            evenkeel._streams_of_group(streams.open, open_by_group, g.group_key) as open
        offset 0
    ) own,
    evenkeel._limits_of(q.id, false, g.tier, g.group_key) limits, evenkeel._quota_of(q.id, g.tier, g.group_key) quota,
    lateral (
        select count(*) as jobs, count(*) filter (where j.is_suspended) as suspended, bool_or(j.is_failing) is true as is_failing
        from evenkeel._scheduled_in(queue, g.group_key, cap + 1) j
    ) scheduled,
    lateral (
        select count(*) as jobs, min(j.run_at) as oldest
        from (
            select j.run_at from unnest(own.every) s(stream), lateral (
                select j.run_at from evenkeel._ready j
                where j.lane between evenkeel._lane(s.stream, g.group_key) and evenkeel._past_lane(s.stream, g.group_key)
                order by j.lane, j.priority desc, j.id limit cap + 1
            ) j
            limit cap + 1
        ) j
    ) ready,
    lateral (
        select plain.jobs + with_uses.jobs as jobs, with_uses.is_whole
        from (
            select count(*) as jobs from (
                select from evenkeel._could_start(queue, own.open, g.group_key, g.room, g.coming) limit least(outlook.room, cap + 1)
            ) startable
        ) plain, evenkeel._could_start_with_uses(
            q, own.open, null, array[g.group_key], false, outlook, jsonb_build_object(g.group_key, plain.jobs),
            case when ready.jobs > plain.jobs - g.coming or outlook.due_uses is not null then least(outlook.room, g.room, cap + 1) - plain.jobs else 0 end, now) with_uses
    ) wanted
    order by g.place;
end $$;

-- As _read_group_rooms, of one group.
create or replace function evenkeel._read_group_room(q evenkeel._queue, group_key text, now timestamptz)
returns table (
    concurrency int, rate evenkeel._rate, weight int, paused boolean, running int, spent float8,
    snoozed_until timestamptz, throttled_until timestamptz, held_until timestamptz, room int
)
language sql stable as $$
    select s.concurrency, s.rate, s.weight, s.paused, s.running, s.spent, s.snoozed_until, s.throttled_until, s.held_until, s.room
    from evenkeel._read_group_rooms(q, array[group_key], now) s
$$;

-- Every tier that has a member, or limits in some queue or resource, at one probe each.
create or replace function evenkeel._tier_names() returns table (name text)
language sql stable as $$
    with recursive assigned(tier) as (
        select '' collate "C"
        union all
        select (select m.tier from evenkeel._tier_member m where m.tier > hop.tier order by m.tier limit 1)
        from assigned hop where hop.tier is not null
    )
    select a.tier from assigned a where a.tier <> ''
    union select unnest(q.tiers[2:]) from evenkeel._queue q
$$;

-- A row of the view `tiers`, but for the name and the resources.
create or replace function evenkeel._tier_info(tier text) returns table (members bigint, lower_bounds text[], queues text[])
language sql stable rows 1 as $$
    select least(count(*), 100000), case when count(*) > 100000 then '{members}' else '{}' end::text[],
        array(select q.name from evenkeel._queue q where $1 = any(q.tiers) and not q.is_resource order by q.name)
    from (select from evenkeel._tier_member m where m.tier = $1 limit 100001) m
$$;
