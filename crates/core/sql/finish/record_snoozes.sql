-- Snoozes the groups and keys that these reports ask to, under the locks of their queues and resources. A claim under way would
-- otherwise miss the snooze, and yet see the job that is ready again and the place that it freed.
-- If a lock stays taken beyond a claim's own short wait, the snooze is recorded without it.
-- Recording a report may wait for its job's row, which must not happen under these locks. So a worker commits first.
create or replace function evenkeel._record_snoozes(ids bigint[], claims bigint[], endings text[], details text[], delays float8[])
returns void
language plpgsql as $$
declare
    snoozes evenkeel._snooze[] := array(
        select (snoozed.id, snoozed.key, clock_timestamp() + make_interval(secs => e.delay))::evenkeel._snooze
        from unnest(ids, claims, endings, details, delays) e(id, claim, ending, resource, delay), evenkeel._running r, lateral (
            select r.queue_id, r.group_key where e.ending = 'snoozed_group' and r.group_key <> ''
            union all
            select h.resource_id, h.key from evenkeel._holdings_of(r.id, e.resource) h where e.ending = 'snoozed_resource'
        ) snoozed(id, key)
        where e.ending in ('snoozed_group', 'snoozed_resource') and r.id = any(array[e.id]) and r.claim = e.claim);
begin
    -- A claim takes its locks in this order.
    perform evenkeel._lock_queue(locked.id) from unnest(array(
        select q.id from evenkeel._queue q where q.id = any(array(select s.queue_id from unnest(snoozes) s)) order by q.is_resource, q.id)) locked(id);
    insert into evenkeel._snooze select * from unnest(snoozes);
end $$;
call evenkeel._pin_plans('evenkeel._record_snoozes');

-- The keys of one resource that a running job holds.
create or replace function evenkeel._holdings_of(job_id bigint, resource text) returns setof evenkeel._holding
language sql stable as $$
    select * from evenkeel._holding h
    where h.job_id = any(array[$1]) and h.resource_id + 0 = (select q.id from evenkeel._queue q where q.name = evenkeel._resource_row_name($2))
$$;
