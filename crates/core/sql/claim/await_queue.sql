-- Waits a moment for the queue's lock, and returns whether it came.
create or replace function evenkeel._await_queue(queue_id int) returns boolean
language plpgsql set lock_timeout = '250ms' as $$
begin
    perform pg_advisory_xact_lock(evenkeel.lock_class(), queue_id);
    return true;
exception when lock_not_available then
    return false;
end $$;
