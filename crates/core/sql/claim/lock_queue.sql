-- Takes the queue's lock until the transaction ends. False means busy.
create or replace function evenkeel._lock_queue(queue_id int) returns boolean
language plpgsql set lock_timeout = '250ms' as $$
begin
    -- Catching the timeout costs a subtransaction, which a free lock does not need.
    if pg_try_advisory_xact_lock(evenkeel.lock_class(), queue_id) then
        return true;
    end if;
    begin
        perform pg_advisory_xact_lock(evenkeel.lock_class(), queue_id);
        return true;
    exception when lock_not_available then
        return false;
    end;
end $$;
