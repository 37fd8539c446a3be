-- Finds the jobs that match a filter, at a bounded cost for each call.

-- The first `want` jobs with ids from low to high that match, from either end. It reads a bounded number of rows and bytes,
-- so it may find fewer. `reached` is the last id that it looked at, or null if it came to the other end.
--
-- It is stable, so all of it has one snapshot, in which each job is in exactly one table. A job keeps its id,
-- so calls that go on from `reached` miss no job, however it moves.
create or replace function evenkeel._find_jobs(
    filter evenkeel._filter, low bigint, high bigint, newest_first boolean, want int, out ids bigint[], out reached bigint
)
language plpgsql stable as $$
declare
    -- A call covers this many rows or this many ids, whichever goes further. Ids are free to count, but may be sparse.
    step_rows constant int := 5000;
    step_ids int := case when filter.payload_contains is null and filter.error_contains is null then 250000 else 0 end;
    direction text := case when newest_first then 'desc' else 'asc' end;
    -- Planned for each call, so that the branches and conditions that the filter does not need fall away.
    candidates text := format($query$
        (select * from evenkeel._job where stage = any($1) order by id %1$s)
        union all
        (select * from evenkeel._job where 'unsuccessful' = any($1) and final_state <> 'succeeded' order by id %1$s)
        union all
        (select * from evenkeel._job where cardinality($2) > 0 and id = any((select $2)::bigint[]) order by id %1$s)
        $query$, direction);
    conditions constant text := $query$
        id between $3 and $4
        and (($5).group_keys is null or group_key = any(($5).group_keys))
        and (($5).queues is null or queue = any(($5).queues))
        and (($5).kinds is null or kind = any(($5).kinds))
        and (($5).states is null or state = any(($5).states))
        and (($5).sequence_keys is null or options ->> 'sequence_key' = any(($5).sequence_keys))
        and (($5).parent_id is null or options -> 'parent' = to_jsonb(($5).parent_id))
        and (($5).worker_id is null or worker_id = ($5).worker_id)
        and (($5).created_since is null or created_at >= ($5).created_since)
        and (($5).created_before is null or created_at < ($5).created_before)
        and (($5).finished_since is null or finished_at >= ($5).finished_since)
        and (($5).finished_before is null or finished_at < ($5).finished_before)
        $query$;
    states text[] := coalesce(filter.states, array(select s.state from evenkeel._states() s));
    source text;
    walked text[] := '{}';
    shortlist bigint[];
    ahead bigint[];
    listed bigint[] := coalesce(filter.ids, '{}');
    payloads refcursor;
    last_read bigint;
begin
    if filter.parent_id is not null and filter.ids is null then
        listed := array(select c.id from evenkeel._children_of(filter.parent_id) c where c.id between low and high);
        filter.ids := '{}';
    end if;

    -- Each table that can hold a match is walked in the order of ids, unless it has a shortlist.
    for source in
        select distinct case when s.stage <> 'finished' or 'succeeded' = any(states) then s.stage else 'unsuccessful' end
        from evenkeel._states() s where s.state = any(states) and filter.ids is null and (filter.worker_id is null or s.stage = 'running')
    loop
        continue when source in ('scheduled', 'ready', 'running')
            and coalesce(filter.finished_since, filter.finished_before) is not null;
        shortlist := evenkeel._find_candidate_ids(source, filter);
        if shortlist is null then
            walked := walked || source;
        else
            listed := listed || shortlist;
        end if;
    end loop;

    execute format('select array(select id from (%s) j where id between $3 and $4 order by id %s limit $5)', candidates, direction)
    into ahead using walked, listed, low, high, step_rows;
    if cardinality(ahead) = step_rows and newest_first then
        reached := greatest(least(ahead[step_rows], ahead[1] - step_ids), low);
        low := reached;
    elsif cardinality(ahead) = step_rows then
        reached := least(greatest(ahead[step_rows], ahead[1] + step_ids), high);
        high := reached;
    end if;

    -- A search in payloads reads them, and so goes no further than a batch.
    if filter.payload_contains is not null then
        open payloads no scroll for execute format(
            'select id, evenkeel._payload_bytes(payload, options) from (%s) j where %s order by id %s', candidates, conditions, direction)
        using walked, listed, low, high, filter;
        select batch.ids[cardinality(batch.ids)] into last_read from evenkeel._fill_batch(payloads) batch where batch.is_full;
        reached := coalesce(last_read, reached);
        if newest_first then
            low := coalesce(last_read, low);
        else
            high := coalesce(last_read, high);
        end if;
    end if;

    execute format($query$
        select array(
            select id from (%s) j
            where %s
                and (($5).payload_contains is null or evenkeel._payload_of(id, created_at, payload)::jsonb @> ($5).payload_contains)
                and (($5).error_contains is null or evenkeel._has_failed_with(id, ($5).error_contains))
            order by id %s limit $6)
        $query$, candidates, conditions, direction)
    into ids using walked, listed, low, high, filter, want;
    reached := coalesce(ids[want], reached);
end $$;

-- Ids among which are all of a table's matches, if an index that is there for another purpose shows them to be few.
-- Otherwise null. This is what finds a small group or queue among millions of other jobs.
create or replace function evenkeel._find_candidate_ids(source text, filter evenkeel._filter) returns bigint[]
language plpgsql stable as $$
declare
    too_many constant int := 5000;
    ids bigint[];
begin
    if source = 'scheduled' and '' <> all(filter.group_keys) then
        ids := array(
            select j.id
            from evenkeel._scheduled_queues() q, unnest(filter.group_keys) g(key), evenkeel._scheduled_in(q.name, g.key, too_many) j
            limit too_many);
    elsif source = 'scheduled' and filter.queues is not null then
        ids := array(
            select j.id from unnest(filter.queues) q(name), lateral (
                select s.id from evenkeel._scheduled s where s.queue = q.name order by s.run_at limit too_many
            ) j limit too_many);
    elsif source = 'ready' and coalesce(filter.group_keys, filter.queues, filter.kinds) is not null then
        ids := array(
            select j.id
            from evenkeel._ready_streams() s, unnest(coalesce(filter.group_keys, '{null}')) g(key), lateral (
                select r.id from evenkeel._ready r
                where r.lane between coalesce(evenkeel._lane(s.stream, g.key), s.stream)
                    and coalesce(evenkeel._past_lane(s.stream, g.key), evenkeel._past_stream(s.stream))
                order by r.lane limit too_many
            ) j
            where (filter.queues is null or s.queue = any(filter.queues))
                and (filter.kinds is null or s.kind = any(filter.kinds))
            limit too_many);
    elsif source in ('finished', 'unsuccessful') then
        ids := array(
            select j.id
            from evenkeel._finished_queues() q(name), unnest(enum_range(null::evenkeel._final_state)) s(state), lateral (
                (select f.id from evenkeel._finished f
                where f.queue = q.name and f.state = s.state
                    and f.finished_at >= coalesce(filter.finished_since, '-infinity')
                    and f.finished_at < coalesce(filter.finished_before, 'infinity')
                order by f.finished_at limit too_many)
                union all
                -- Children that are kept only for their parents.
                (select f.id from evenkeel._finished f
                where filter.finished_since is not null and f.queue = q.name and f.state = s.state and f.finished_at <= '-infinity'
                order by f.finished_at limit too_many)
            ) j
            where (filter.queues is null or q.name = any(filter.queues))
                and (filter.states is null or s.state::text = any(filter.states))
            limit too_many);
    end if;
    return case when cardinality(ids) < too_many then ids end;
end $$;

-- Whether the error of any of a job's attempts contains this text, in any letter case.
create or replace function evenkeel._has_failed_with(job_id bigint, part text) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return exists (select from evenkeel._failed_attempt f where f.job_id = job_id and strpos(lower(f.error), lower(part)) > 0);
end $$;
