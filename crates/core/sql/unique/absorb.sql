-- Has a waiting job, which the caller has locked, stand in for a duplicate. The other arguments are the duplicate's.
--
-- A duplicate that debounces gives the holder its payload with all that follows from it, and pushes its time. Any
-- duplicate also draws the holder to its own queue and name, or a holder that a deploy has left behind would swallow
-- every new job and never run. Only a producer that is itself left behind does not.
create or replace function evenkeel._absorb(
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
        job.run_at := evenkeel._pushed(job.created_at, job.run_at, wanted, options);
        job.options := evenkeel._debounced_options(job.options, options);
        if was.options ? 'deadline' then
            delete from evenkeel._deadline d where d.job_id = job.id;
        end if;
        if job.options ?| '{deadline, deadline_ms}' then
            job.options := (evenkeel._set_deadlines(
                clock_timestamp(), array[job.id], array[job.group_key], array[job.run_at], array[job.options]))[1];
        end if;
    end if;
    perform evenkeel._requeue(was, job, notify);
end $$;

-- Whether a live worker serves this kind in this queue.
create or replace function evenkeel._is_served(queue text, kind text) returns boolean
language sql as $$
    select exists (
        select from evenkeel._worker w where evenkeel._holds_lease(w, clock_timestamp()) and evenkeel._stream($1, $2) = any(w.streams))
$$;

-- When a debounced job is due after a duplicate that wants another time: never sooner, and within the maximum wait.
create or replace function evenkeel._pushed(created_at timestamptz, run_at timestamptz, wanted timestamptz, options jsonb)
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
