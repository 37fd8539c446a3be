-- The figures and limits of these groups, in the order given. Of each, at most `cap` ready jobs are read.
create or replace function evenkeel._group_infos(queue text, group_keys text[]) returns setof evenkeel._group_info
language plpgsql stable strict as $$
#variable_conflict use_variable
declare
    cap constant int := 1000;
    now timestamptz := clock_timestamp();
    q evenkeel._queue := evenkeel._queue_row(queue);
    streams record := evenkeel._streams_in_use(queue);
    outlook record := evenkeel._outlook(q, now);
    scheduled record := evenkeel._next_scheduled(queue);
begin
    return query
    select g.key, g.tier, coalesce((scheduled.jobs -> g.key)::bigint, 0), least(ready.jobs, cap),
        (select count(*) from evenkeel._running r where r.group_key = g.key and r.queue_id = q.id),
        greatest(date_part('epoch', now - least(ready.oldest, (
            -- The cap may have left some lanes unread.
            select min((select j.run_at from evenkeel._ready j where j.ctid = head.place))
            from unnest(streams.every) s(stream), evenkeel._first_in(evenkeel._lane(s.stream, g.key)) head
            where ready.jobs > cap))), 0),
        least(wanted.jobs, cap),
        array_remove(array[
            case when not scheduled.is_whole then 'scheduled' end, case when ready.jobs > cap then 'ready' end,
            case when ready.jobs > cap then 'oldest_wait_seconds' end,
            case when wanted.jobs > cap or not outlook.is_whole and wanted.jobs < least(s.room, outlook.room) then 'demand' end
        ], null),
        s.paused, s.snoozed_until, s.throttled_until, limits.*
    from (
        select g.key, (select m.tier::text collate "default" from evenkeel._tier_member m where m.group_key = g.key) as tier
        from unnest(group_keys) g(key) offset 0
    ) g,
    evenkeel._standing(q, g.key, now) s,
    evenkeel._limits_of(q.id, false, g.tier, g.key) limits,
    lateral (
        select count(*) as jobs, min(j.run_at) as oldest
        from (
            select j.run_at from unnest(streams.every) s(stream), lateral (
                select j.run_at from evenkeel._ready j where j.lane = evenkeel._lane(s.stream, g.key)
                order by j.priority desc, j.id limit cap + 1
            ) j
            limit cap + 1
        ) j
    ) ready,
    lateral (
        select count(*) as jobs
        from (
            select from evenkeel._could_start(q, streams.claimable, g.key, outlook.due, outlook.lapsed, now)
            limit least(outlook.room, cap + 1)
        ) startable
    ) wanted;
end $$;
call evenkeel._pin_plans('evenkeel._group_infos');
