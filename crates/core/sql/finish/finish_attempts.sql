-- Frees what every ended attempt held, and moves the jobs that have ended from _running to _finished.

-- Records how attempts ended, and returns how many it recorded. Each report names its claim, so a late
-- or repeated one changes nothing. A detail is the output of a success, the keys of a job to put back, the waits of one that is suspended, or else the error.
-- `seconds` is how long each handler ran, or else that is taken to be since its claim. `sharers` is how many jobs its call had, or
-- else 1. Reports must be sorted by id and then by claim.
create or replace function evenkeel._finish_attempts(
    ids bigint[], claims bigint[], endings text[], details text[], delays float8[], seconds float8[] default null, sharers int[] default null
) returns int
language plpgsql as $$
declare
    recorded int := evenkeel._end_running(ids, claims, endings, details, seconds, sharers, clock_timestamp(), are_freed => false);
    now timestamptz;
    departures evenkeel._departure[];
begin
    if ('succeeded' <> any(endings)) is not true then
        return recorded;
    end if;

    now := clock_timestamp();
    with ended as materialized (
        select j.id, j.queue_id, j.kinds_hash, j.queue, j.kind, j.group_key, j.options ? 'uses' as has_uses, j.started_at, j.expected,
            coalesce(e.ran, date_part('epoch', now - j.started_at)) as ran, e.ending, coalesce(e.sharers, 1) as sharers,
            e.ending <> 'put_back' and (e.ending <> 'interrupted' or coalesce(e.ran > 0, j.worker_id is null)) as has_started
        from unnest(ids, claims, endings, seconds, sharers) e(id, claim, ending, ran, sharers), lateral (
            select * from evenkeel._running r where e.ending <> 'succeeded' and r.id = any(array[e.id]) and r.claim = e.claim for update
        ) j
    ), metered as (
        -- Nobody knows how long a handler ran whose report is lost.
        insert into evenkeel._usage_entry
        select now, j.queue, j.kind, array_agg(j.group_key),
            array_agg(case when j.ending in ('lost', 'forgotten') then 0 else greatest(j.ran, 0) / j.sharers end)
        from ended j where j.has_started group by j.queue, j.kind
    )
    select array_agg((j.id, j.queue_id, j.kinds_hash, j.queue, j.group_key, j.has_uses, j.started_at, j.expected, j.ran)::evenkeel._departure)
    into departures from ended j;
    if departures is null then
        return recorded;
    end if;
    perform evenkeel._free_places(departures);

    if 'put_back' = any(endings) then
        recorded := recorded + evenkeel._put_back(ids, claims, endings, details);
        -- Those that still run were cancelled meanwhile.
        endings := array_replace(endings, 'put_back', 'interrupted');
    end if;
    return recorded + evenkeel._decide_outcomes(ids, claims, endings, details, delays);
end $$;

-- Moves to _finished those of these running jobs for which `states` has a final state, and returns how many. It also meters their
-- attempts and frees their places, unless they `are_freed` already. The ids must be sorted.
create or replace function evenkeel._end_running(
    ids bigint[], claims bigint[], states text[], outputs text[], seconds float8[], sharers int[], now timestamptz, are_freed boolean
) returns int
language plpgsql as $$
declare
    moved int;
    followed bigint[];
    departures evenkeel._departure[];
begin
    -- One pass over the index, in place of a join. In sorted ids, width_bucket finds a row's place.
    with ended as (
        delete from evenkeel._running r
        where r.id = any(ids) and r.claim = claims[width_bucket(r.id, ids)] and states[width_bucket(r.id, ids)] in ('succeeded', 'dead', 'cancelled')
        returning r.started_at, states[width_bucket(r.id, ids)] as state, outputs[width_bucket(r.id, ids)] as output,
            r.queue_id, r.kinds_hash, r.expected, r.era is null as is_rider, coalesce(seconds[width_bucket(r.id, ids)], date_part('epoch', now - r.started_at)) as ran,
            r.id, r.created_at, r.run_at, r.options, r.attempt, r.rescues, r.priority,
            r.queue, r.kind, r.group_key, r.payload
    ), finished as (
        insert into evenkeel._finished (
            started_at, finished_at, state, output,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        -- A cast from text looks the label up in the catalog for each row.
        select j.started_at, now, case j.state when 'succeeded' then 'succeeded' else j.state::evenkeel._final_state end, j.output::json,
            j.id, j.created_at, j.run_at, j.options, j.attempt, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from ended j
    ), metered as (
        insert into evenkeel._usage_entry
        select now, j.queue, j.kind, array_agg(j.group_key), array_agg(greatest(j.ran, 0) / coalesce(sharers[width_bucket(j.id, ids)], 1))
        from ended j where not are_freed group by j.queue, j.kind
    )
    select count(*), array_agg(j.id) filter (where j.state <> 'succeeded' or j.options ?| '{sequence_key,unique_key,deadline,deleted,parent,awaited}'),
        array_agg((j.id, j.queue_id, j.kinds_hash, j.queue, j.group_key, j.options ? 'uses', j.started_at, j.expected, j.ran)::evenkeel._departure)
            filter (where j.options ? 'uses' or (not j.is_rider and evenkeel._needs_receipt(j.started_at, j.expected, j.ran)))
    into moved, followed, departures from ended j;

    if departures is not null and not are_freed then
        perform evenkeel._free_places(departures);
    end if;
    if followed is not null then
        perform evenkeel._follow_job_ends(followed);
    end if;
    return moved;
end $$;

-- Whether the next claim must hear of a job's end: it took another time than its group was charged, or its group may have gone
-- to sleep on it. The caller has locked its row, so that no claim decides the second after this has read the clock.
create or replace function evenkeel._needs_receipt(started_at timestamptz, expected real, seconds float8) returns boolean
language sql as $$
    select abs(greatest(seconds, evenkeel._tick()) - greatest(expected, evenkeel._tick())) > greatest(evenkeel._tick(), expected / 8)
        or clock_timestamp() - started_at not between interval '0' and evenkeel._slow_after()
$$;

-- Frees the keys that these jobs held as they leave _running, and tells the next claim what it must know of them.
create or replace function evenkeel._free_places(departures evenkeel._departure[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    holders evenkeel._departure[];
    freed record;
begin
    insert into evenkeel._mail (queue, entries, receipts)
    select j.queue, count(*), array_agg((j.kinds_hash, j.group_key, greatest(j.expected, evenkeel._tick()), j.seconds, now)::evenkeel._receipt)
    from unnest(departures) j where evenkeel._needs_receipt(j.started_at, j.expected, j.seconds) group by j.queue;

    holders := array(select j from unnest(departures) j where j.has_uses);
    if holders = '{}' then
        return;
    end if;
    for freed in
        with deleted as (
            delete from evenkeel._holding h using unnest(holders) j where h.job_id = any(array[j.job_id])
            returning j.queue_id, h.resource_id, h.key, h.lane, greatest(j.seconds, evenkeel._tick()) as seconds
        ), told as (
            insert into evenkeel._recheck (queue_id, resource_id, keys, due_at, lanes, seconds)
            select h.queue_id, h.resource_id, array_agg(h.key), now, array_agg(h.lane), array_agg(h.seconds) from deleted h group by h.queue_id, h.resource_id
        )
        -- Nobody may claim from the job's own queue soon, so a line that another queue heads is told too.
        select * from (select distinct h.queue_id, h.resource_id, h.key from deleted h offset 0) h where (
            select true from evenkeel._waiter w
            where w.resource_id = h.resource_id and w.key = h.key and w.granted_until is null and w.queue_id <> h.queue_id limit 1)
    loop
        perform evenkeel._alert_line(freed.resource_id, freed.key, freed.queue_id);
    end loop;
end $$;
