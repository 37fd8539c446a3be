-- Every worker that has not left or been rescued. `kinds` is an object with an array for each queue.
create or replace view evenkeel.workers as
select w.id, w.name, w.started_at, w.expires_at as lease_expires_at, evenkeel._holds_lease(w, clock_timestamp()) as is_live,
    w.slots, coalesce(r.jobs, 0) as running,
    (
        select jsonb_object_agg(q.name, array(
            select k.kind from unnest(w.stream_queue_ids, w.kinds) k(queue_id, kind) where k.queue_id = q.id order by k.kind collate "C"))
        from evenkeel._queue q where q.id = any(w.queue_ids)
    ) as kinds
from evenkeel._worker w
left join (select r.worker_id, count(*) as jobs from evenkeel._running r group by r.worker_id) r on r.worker_id = w.id;
