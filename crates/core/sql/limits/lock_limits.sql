-- Takes the queue's lock for a change of its limits, which so waits for claims in flight, and is seen by
-- all later ones. Returns the queue's id.
create or replace function evenkeel._lock_limits(queue text) returns int
language plpgsql set lock_timeout = '20s' as $$
declare
    queue_id int;
begin
    queue_id := evenkeel._queue_id(queue);
    perform pg_advisory_xact_lock(evenkeel.lock_class(), queue_id);
    perform evenkeel._commit_durably(), evenkeel._announce(queue);
    return queue_id;
exception when lock_not_available then
    raise lock_not_available using message = format(
        'the limits of %s are unchanged: a transaction that fetched from it has been open for 20 s. End it and try again',
        evenkeel._owner_in_words(queue));
end $$;

-- What a message calls this row of _queue.
create or replace function evenkeel._owner_in_words(queue text) returns text
language sql stable as $$
    select case when starts_with(queue, chr(1)) then 'resource ' || to_json(substr(queue, 2)) else 'queue ' || to_json(queue) end
$$;
