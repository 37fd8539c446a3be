-- Takes the queue's lock until the transaction ends. False means busy. A free lock needs no timeout to be set and caught.
create or replace function evenkeel._lock_queue(queue_id int) returns boolean
language sql as $$
    select case when pg_try_advisory_xact_lock(evenkeel.lock_class(), queue_id) then true else evenkeel._await_queue(queue_id) end
$$;
