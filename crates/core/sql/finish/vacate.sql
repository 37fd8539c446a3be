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
