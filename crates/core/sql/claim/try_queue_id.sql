-- The queue's id, or null while another open transaction is creating its row.
create or replace function evenkeel._try_queue_id(queue text) returns int
language plpgsql set lock_timeout = '250ms' as $$
begin
    return evenkeel._queue_id(queue);
exception when lock_not_available then
    return null;
end $$;
