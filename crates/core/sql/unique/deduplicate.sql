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
    keys bytea[];
    -- The places of the jobs that share the key: all, the first, and the last that debounces.
    places int[];
    first int;
    latest int;
    place int;
    holder evenkeel._key_holder;
    -- Of the holders that were ready.
    locked_queues text[];
begin
    answers := ids;
    run_ats := array(
        select greatest(j.run_at, now + evenkeel._from_ms(j.options -> 'debounce_ms')) from unnest(run_ats, options) j(run_at, options));

    -- Every caller takes its keys in this order, so that no two deadlock. The kind comes last, since a renaming changes it.
    for keys, places, first, latest in
        select scoped.keys, array_agg(j.place), min(j.place), max(j.place) filter (where j.options ? 'debounce_ms')
        from unnest(queues, kinds, group_keys, options) with ordinality j(queue, kind, group_key, options, place),
            evenkeel._scoped_keys(j.queue, j.kind, j.group_key, j.options) scoped,
            lateral (
                select j.group_key collate "C" as group_key, (j.options ->> 'unique_key') collate "C" as unique_key,
                    -- Missed ticks come in one call, and each may begin a period of its own.
                    case when j.options ? 'unique_for_ms' then j.options -> 'tick_us' end as tick
            ) key
        where j.options ? 'unique_key'
        group by key.group_key, key.unique_key, scoped.keys, key.tick
        order by key.group_key, key.unique_key, scoped.keys, key.tick
    loop
        holder := evenkeel._take_keys(keys, ids[first], options[first]);
        foreach place in array places loop
            answers[place] := holder.id;
        end loop;

        if holder.id = ids[first] and latest > first then
            payloads[first] := payloads[latest];
            run_ats[first] := evenkeel._pushed(now, run_ats[first], run_ats[latest], options[latest]);
            options[first] := evenkeel._debounced_options(options[first], options[latest]);
        elsif holder.state is not null then
            place := coalesce(latest, first);
            perform evenkeel._absorb(holder, queues[place], kinds[place], payloads[place], run_ats[place], options[place], notify);
        end if;

        if holder.state = 'ready' then
            locked_queues := array_append(locked_queues, holder.queue);
        end if;
    end loop;

    -- Claims pass over a job while it is locked, and must come back for it.
    if notify and locked_queues is not null then
        perform evenkeel._announce(q.name)
        from (select distinct unnest(locked_queues)) q(name);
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
