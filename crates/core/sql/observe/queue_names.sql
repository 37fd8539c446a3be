-- Every queue that has a row or a job, at one probe each. A queue with a running job has a row.
create or replace function evenkeel._queue_names() returns table (name text)
language sql stable as $$
    select q.name from evenkeel._queue q where not q.is_resource
    union select q.name from evenkeel._scheduled_queues() q
    union select s.queue from evenkeel._ready_streams() s
    union select q.name from evenkeel._finished_queues() q
$$;
call evenkeel._pin_plans('evenkeel._queue_names');
