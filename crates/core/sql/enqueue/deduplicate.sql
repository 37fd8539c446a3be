-- Drops the new jobs whose unique key is taken, and lets the job that holds the key absorb them.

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
            run_ats[first] := evenkeel._debounced_run_at(now, run_ats[first], run_ats[latest], options[latest]);
            options[first] := evenkeel._debounced_options(options[first], options[latest]);
        elsif holder.state is not null then
            place := coalesce(latest, first);
            perform evenkeel._absorb_duplicate(holder, queues[place], kinds[place], payloads[place], run_ats[place], options[place], notify);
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

-- Has a waiting job, which the caller has locked, stand in for a duplicate. The other arguments are the duplicate's.
--
-- A duplicate that debounces gives the holder its payload with all that follows from it, and pushes its time. Any
-- duplicate also draws the holder to its own queue and name, or a holder that a deploy has left behind would swallow
-- every new job and never run. Only a producer that is itself left behind does not.
create or replace function evenkeel._absorb_duplicate(
    holder evenkeel._key_holder, queue text, kind text, payload text, wanted timestamptz, options jsonb, notify boolean
) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    moves boolean := false;
    was evenkeel._scheduled;
    job evenkeel._scheduled;
begin
    if (holder.queue, holder.kind) <> (queue, kind) then
        moves := evenkeel._is_served(queue, kind) or not evenkeel._is_served(holder.queue, holder.kind);
    end if;
    if not moves and not options ? 'debounce_ms' then
        return;
    end if;

    -- The caller's lock still lets others update the row, which moves it.
    while was.id is null loop
        if holder.state = 'scheduled' then
            delete from evenkeel._scheduled j where j.id = holder.id returning j.* into strict was;
        else
            delete from evenkeel._ready j where j.ctid = (select r.place from evenkeel._ready_row(holder.id) r)
            returning j.id, j.created_at, j.run_at, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.options, j.payload
            into was;
        end if;
    end loop;

    job := was;
    if moves then
        job.queue := queue;
        job.kind := kind;
        -- Its key stays under the name that it had.
        job.options := job.options || jsonb_build_object('aliases', array(
            select jsonb_array_elements_text(job.options -> 'aliases') union select was.kind collate "default"));
    end if;
    if options ? 'debounce_ms' then
        job := evenkeel._replace_payload(job, payload);
        job.run_at := evenkeel._debounced_run_at(job.created_at, job.run_at, wanted, options);
        job.options := evenkeel._debounced_options(job.options, options);
        if was.options ? 'deadline' then
            delete from evenkeel._deadline d where d.job_id = job.id;
        end if;
        if job.options ?| '{deadline, deadline_ms}' then
            job.options := (evenkeel._set_deadlines(
                clock_timestamp(), array[job.id], array[job.group_key], array[job.run_at], array[job.options]))[1];
        end if;
    end if;
    perform evenkeel._requeue_job(was, job, notify);
end $$;

-- Whether a live worker serves this kind in this queue.
create or replace function evenkeel._is_served(queue text, kind text) returns boolean
language sql as $$
    select exists (
        select from evenkeel._worker w where evenkeel._holds_lease(w, clock_timestamp()) and evenkeel._stream($1, $2) = any(w.streams))
$$;

-- When a debounced job is due after a duplicate that wants another time: never sooner, and within the maximum wait.
create or replace function evenkeel._debounced_run_at(created_at timestamptz, run_at timestamptz, wanted timestamptz, options jsonb)
returns timestamptz
language sql stable as $$
    select greatest(run_at, least(wanted, created_at + evenkeel._from_ms(options -> 'max_wait_ms')))
$$;

-- A debounced job's options, with those of a duplicate that go with its payload, or its lack of them.
create or replace function evenkeel._debounced_options(options jsonb, duplicate jsonb) returns jsonb
language sql stable as $$
    select jsonb_strip_nulls(options || jsonb_build_object(
        'deadline', duplicate -> 'deadline', 'deadline_ms', duplicate -> 'deadline_ms',
        'sequence_key', duplicate -> 'sequence_key', 'keys_are_final', duplicate -> 'keys_are_final', 'uses', duplicate -> 'uses'))
$$;
