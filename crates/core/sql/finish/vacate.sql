-- Whether the next claim must hear of a job's end: it took another time than its group was charged, or its group may have gone
-- to sleep on it. The caller has locked its row, so that no claim decides the second after this has read the clock.
create or replace function evenkeel._needs_receipt(started_at timestamptz, expected real, seconds float8) returns boolean
language sql as $$
    select abs(greatest(seconds, evenkeel._tick()) - greatest(expected, evenkeel._tick())) > greatest(evenkeel._tick(), expected / 8)
        or clock_timestamp() - started_at not between interval '0' and evenkeel._slow_after()
$$;

-- Frees the keys that these jobs held as they leave _running, and tells the next claim what it must know of them.
create or replace function evenkeel._vacate(departures evenkeel._departure[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    freed record;
begin
    with receipts as (
        insert into evenkeel._receipt
        select j.queue_id, j.kinds_hash, j.group_key, greatest(j.expected, evenkeel._tick()), j.seconds, now
        from unnest(departures) j where evenkeel._needs_receipt(j.started_at, j.expected, j.seconds)
    )
    insert into evenkeel._recheck (queue_id, resource_id, key, due_at, lane, seconds)
    select j.queue_id, h.resource_id, h.key, now, evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options), sum(greatest(j.seconds, evenkeel._tick()))
    from unnest(departures) j, lateral (select * from evenkeel._holding h where j.options ? 'uses' and h.job_id = j.job_id offset 0) h
    group by j.queue_id, h.resource_id, h.key, 5;
    if found then
        -- Nobody may claim from the job's own queue soon, so a line that another queue heads is told too.
        for freed in
            with deleted as (
                delete from evenkeel._holding h using unnest(departures) j where h.job_id = any(array[j.job_id]) returning h.resource_id, h.key, j.queue_id
            )
            select distinct * from deleted h where exists (
                select from evenkeel._waiter w where w.resource_id = h.resource_id and w.key = h.key and w.granted_until is null and w.queue_id <> h.queue_id)
        loop
            perform evenkeel._alert_line(freed.resource_id, freed.key, freed.queue_id);
        end loop;
    end if;
end $$;
