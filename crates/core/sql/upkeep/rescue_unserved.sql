-- Takes back lapsed fetches in the queues that no worker serves, and so tends. Returns how many.
create or replace function evenkeel._rescue_unserved() returns int
language sql as $$
    select evenkeel._rescue_fetched(array(
        select q.id from evenkeel._queue q where not exists (select from evenkeel._worker w where q.id = any(w.queue_ids))))
$$;
