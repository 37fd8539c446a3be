-- Takes the unique keys of new jobs, and leaves in the arrays only the jobs that are to be inserted, or null.
-- `answers` has, for each job that was given, its own id or that of the job that absorbed it.
create or replace function evenkeel._deduplicate(
    now timestamptz, notify boolean, out answers bigint[],
    inout ids bigint[], inout queues text[], inout kinds text[], inout group_keys text[], inout payloads text[],
    inout priorities smallint[], inout run_ats timestamptz[], inout options jsonb[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    key bytea;
    -- The places of the jobs that share the key: all, the first, and the last that debounces.
    places int[];
    first int;
    latest int;
    place int;
    holder record;
    pushed_to timestamptz;
    -- Of the holders that were ready.
    locked_queues text[];
    locked_run_ats timestamptz[];
begin
    answers := ids;
    run_ats := array(
        select greatest(j.run_at, now + evenkeel._from_ms(j.options -> 'debounce_ms')) from unnest(run_ats, options) j(run_at, options));

    -- Every caller takes its keys in this order, so that no two deadlock.
    for key, places, first, latest in
        select evenkeel._scoped_key(j.kind, j.group_key, j.options ->> 'unique_key'),
            array_agg(j.place), min(j.place), max(j.place) filter (where j.options ? 'debounce_ms')
        from unnest(kinds, group_keys, options) with ordinality j(kind, group_key, options, place)
        where j.options ? 'unique_key'
        -- Missed ticks come in one call, and each may begin a period of its own.
        group by 1, case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end
        order by 1, case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end
    loop
        holder := evenkeel._take_key(key, ids[first], options[first]);
        foreach place in array places loop
            answers[place] := holder.id;
        end loop;

        pushed_to := null;
        if holder.id = ids[first] and latest > first then
            payloads[first] := payloads[latest];
            run_ats[first] := evenkeel._pushed(now, run_ats[first], run_ats[latest], options[latest]);
            options[first] := evenkeel._with_deadline_of(options[first], options[latest]);
        elsif holder.is_locked and latest is not null then
            pushed_to := evenkeel._debounce(holder.id, payloads[latest], run_ats[latest], options[latest]);
        end if;

        if holder.ready_queue is not null then
            locked_queues := array_append(locked_queues, holder.ready_queue);
            locked_run_ats := array_append(locked_run_ats, pushed_to);
        end if;
    end loop;

    -- Claims pass over a job while it is locked, and must come back for it. Upkeep already watches scheduled ones.
    if notify and locked_queues is not null then
        perform evenkeel._announce(j.queue, case when cardinality(ids) = 1 then group_keys[1] end),
            evenkeel._announce_due(j.queue, min(j.run_at) filter (where j.run_at > now))
        from unnest(locked_queues, locked_run_ats) j(queue, run_at) group by j.queue;
    end if;

    if answers <> ids then
        select array_agg(j.id), array_agg(j.queue), array_agg(j.kind), array_agg(j.group_key), array_agg(j.payload),
            array_agg(j.priority), array_agg(j.run_at), array_agg(j.options)
        into ids, queues, kinds, group_keys, payloads, priorities, run_ats, options
        from unnest(answers, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options)
            j(answer, id, queue, kind, group_key, payload, priority, run_at, options)
        where j.answer = j.id;
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._deduplicate');
-- How long to wait for another producer's transaction is for the caller to say.
alter function evenkeel._deduplicate reset lock_timeout;
