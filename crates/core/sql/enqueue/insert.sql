-- Stores new jobs in _ready or _scheduled. Every enqueue ends here, from Rust or from SQL.

-- Stores jobs that are already validated, and returns their ids in order. An array of options may be
-- null when no job has that option, and one queue and one kind may stand for those of all jobs. Without unique keys this
-- only inserts, so it never waits for anyone.
--
-- A duplicate gets the id of the job that holds its key. To tell, pass ids from _new_ids and compare.
--
-- This, _new_ids and _fan_out run with their owner's rights, so that a producer needs none on any table.
create or replace function evenkeel._insert(
    queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[],
    run_ats timestamptz[], delays float8[], options jsonb[], notify boolean, ids bigint[] default null
) returns bigint[]
language plpgsql security definer set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    jobs int := cardinality(payloads);
    answers bigint[];
    behind boolean[];
    has_keys boolean;
    has_deadlines boolean;
    has_sequences boolean;
    has_prerequisites boolean;
    has_moves boolean;
    has_quotas boolean;
begin
    select exists (select from evenkeel._kind_move), exists (select from evenkeel._limit l where l.max_waiting is not null)
    into has_moves, has_quotas;
    if has_moves then
        queues := array(select coalesce(evenkeel._moved_to(j.queue, j.kind), j.queue) from unnest(queues, kinds) j(queue, kind));
    end if;
    if ids is null then
        ids := case when jobs = 1 then array[nextval('evenkeel._job_id')] else evenkeel._new_ids(jobs) end;
    end if;
    if cardinality(kinds) < jobs then
        queues := array_fill(queues[1], array[jobs]);
        kinds := array_fill(kinds[1], array[jobs]);
    end if;

    if delays is not null then
        run_ats := array(
            select coalesce(j.run_at, now + make_interval(secs => j.delay))
            from unnest(run_ats, delays) j(run_at, delay));
    end if;

    if options is not null then
        select bool_or(j.options ? 'unique_key'), bool_or(j.options ?| '{deadline, deadline_ms}'), bool_or(j.options ? 'sequence_key'),
            bool_or(j.options ?| '{after, after_finished}')
        into has_keys, has_deadlines, has_sequences, has_prerequisites from unnest(options) j(options);

        if has_keys then
            select * into answers, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options
            from evenkeel._deduplicate(now, notify, ids, queues, kinds, group_keys, payloads, priorities, run_ats, options);
            if ids is null then
                return answers;
            end if;
        end if;
        if has_deadlines then
            options := evenkeel._set_deadlines(now, ids, group_keys, run_ats, options);
        end if;
        if has_prerequisites then
            perform evenkeel._stop_notifying() where not notify;
            select * into run_ats, options from evenkeel._await_prerequisites(now, ids, run_ats, options);
        end if;
        if has_sequences then
            behind := evenkeel._join_sequences(ids, queues, group_keys, options);
        end if;
    end if;

    if has_quotas then
        perform evenkeel._enforce_quotas(queues, group_keys, options);
    end if;
    if pg_column_size(payloads) > evenkeel._most_bytes_in_row() then
        select * into payloads, options from evenkeel._store_large_payloads(now, ids, payloads, options);
    end if;

    -- In a select list, `unnest` streams. In `from` it would first copy each array, to disk if that is large.
    insert into evenkeel._ready
        (lane, id, created_at, run_at, options, priority, queue, kind, group_key, payload)
    select evenkeel._ready_lane(j.queue, j.kind, j.group_key, j.behind, j.options), j.id, now, now, j.options,
        coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
    from (
        select unnest(ids), unnest(queues), unnest(kinds), unnest(group_keys), unnest(payloads), unnest(priorities),
            unnest(run_ats), unnest(options), unnest(behind)
    ) j(id, queue, kind, group_key, payload, priority, run_at, options, behind)
    where j.run_at is null or j.run_at <= now;

    if found and notify then
        if queues[1] = all(queues) then
            perform evenkeel._announce(queues[1]);
        else
            perform evenkeel._announce(q.name) from (select distinct unnest(queues)) q(name);
        end if;
    end if;

    if run_ats is not null then
        insert into evenkeel._scheduled
            (id, created_at, run_at, options, priority, queue, kind, group_key, payload)
        select j.id, now, j.run_at, j.options,
            coalesce(j.priority, 0), j.queue, j.kind, j.group_key, j.payload::json
        from (
            select unnest(ids), unnest(queues), unnest(kinds), unnest(group_keys), unnest(payloads), unnest(priorities),
                unnest(run_ats), unnest(options)
        ) j(id, queue, kind, group_key, payload, priority, run_at, options)
        where j.run_at > now;

        perform evenkeel._announce_due(j.queue, min(j.run_at))
        from unnest(queues, run_ats) j(queue, run_at)
        where notify and j.run_at > now
        group by j.queue;
    end if;
    return coalesce(answers, ids);
end $$;
revoke execute on function evenkeel._insert from public;

-- The same for the jobs of several callers, none of whom is to wait long for another's key. If one is locked, this stores nothing
-- and returns null.
create or replace function evenkeel._insert_unless_locked(
    queues text[], kinds text[], group_keys text[], payloads text[], priorities smallint[],
    run_ats timestamptz[], delays float8[], options jsonb[], notify boolean, ids bigint[]
) returns bigint[]
language plpgsql set lock_timeout = '20ms' as $$
begin
    return evenkeel._insert(queues, kinds, group_keys, payloads, priorities, run_ats, delays, options, notify, ids);
exception when lock_not_available then
    return null;
end $$;

-- Ids for this many jobs, in rising order.
create or replace function evenkeel._new_ids(jobs int) returns bigint[]
language plpgsql security definer set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
    return array(select nextval('evenkeel._job_id') from (select generate_series(1, jobs)) job);
end $$;
revoke execute on function evenkeel._new_ids from public;

-- Records the deadlines of new jobs for upkeep, and returns their options as they are stored. `deadline_ms`, which
-- counts from when its job is due, becomes a `deadline`, unless the job has an earlier one from its parent.
create or replace function evenkeel._set_deadlines(
    now timestamptz, ids bigint[], group_keys text[], run_ats timestamptz[], options jsonb[]
) returns jsonb[]
language plpgsql as $$
#variable_conflict use_variable
begin
    options := array(
        select case when j.options ? 'deadline_ms'
            then j.options - 'deadline_ms'
                || jsonb_build_object('deadline', least(
                    greatest(j.run_at, now) + evenkeel._from_ms(j.options -> 'deadline_ms'), (j.options ->> 'deadline')::timestamptz))
            else j.options
        end
        from unnest(run_ats, options) j(run_at, options));

    insert into evenkeel._deadline (job_id, check_at, group_key)
    select j.id, (j.options ->> 'deadline')::timestamptz, j.group_key
    from unnest(ids, group_keys, options) j(id, group_key, options) where j.options ? 'deadline';
    return options;
end $$;
