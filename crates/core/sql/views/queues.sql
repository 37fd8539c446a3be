-- The views of queues, workers, usage and resources.

-- Every queue that has jobs, or that a worker, a fetch or an operator has used. `lower_bounds` names the figures that are capped.
create or replace view evenkeel.queues as
select n.name collate "C" as name, info.*
from evenkeel._queues_in_use() n, evenkeel._queue_info(n.name, n) info;

-- How many jobs of each queue could start now if there were slots. If it is not exact, there are at least so many.
create or replace view evenkeel.demand as
select n.name as queue, d.jobs, d.is_exact from evenkeel._queues_in_use() n, evenkeel._queue_demand(n.name, n.open) d;

-- Every worker that has not left or been rescued. `kinds` is an object with an array for each queue.
create or replace view evenkeel.workers as
select w.id, w.name, w.started_at, w.expires_at as lease_expires_at, evenkeel._holds_lease(w, clock_timestamp()) as is_live,
    w.slots, coalesce(r.jobs, 0) as running,
    (
        select jsonb_object_agg((select q.name from evenkeel._queue q where q.id = served.queue_id), served.kinds) from (
            select k.queue_id, array_agg(k.kind order by k.kind collate "C") as kinds
            from unnest(w.stream_queue_ids, w.kinds) k(queue_id, kind) group by k.queue_id
        ) served
    ) as kinds,
    w.is_draining
from evenkeel._worker w
left join (select r.worker_id, count(*) as jobs from evenkeel._running r where r.era is not null group by r.worker_id) r on r.worker_id = w.id;

-- What each group has used on each day. Jobs without a group have a branch of their own, so that a query for one key can use the index.
create or replace view evenkeel.usage as
select u.day, u.queue, u.kind, u.group_key, sum(u.attempts)::bigint as attempts, sum(u.slot_seconds) as slot_seconds
from (
    select u.day, u.queue, u.kind, u.group_key, u.attempts, u.slot_seconds from evenkeel._usage u where u.group_key <> ''
    union all
    select u.day, u.queue, u.kind, null as group_key, u.attempts, u.slot_seconds from evenkeel._usage u where u.group_key = ''
    union all
    select evenkeel._utc_day(e.ended_at) as day, e.queue, e.kind, nullif(unnest(e.group_keys), '') as group_key, 1 as attempts, unnest(e.seconds) as slot_seconds
    from evenkeel._usage_entry e
) u
group by u.day, u.queue, u.kind, u.group_key;

-- Every resource that has a setting, or that jobs hold or wait for.
create or replace view evenkeel.resources as
select n.name collate "C" as name, info.* from evenkeel._resource_names() n, evenkeel._resource_info(n.name) info;

-- What each resource gives the keys of each tier for which it has limits.
create or replace view evenkeel.resource_tier_limits as
select substr(q.name, 2) as resource, t.tier, l.*
from evenkeel._queue q, unnest(q.tiers[2:]) t(tier), evenkeel._resource_limits_of(q.id, t.tier, null) l
where q.is_resource;
