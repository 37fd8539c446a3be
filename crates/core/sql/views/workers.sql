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
