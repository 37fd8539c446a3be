-- Replaces all that code declares of a queue, and returns the queue's id. Times are in seconds.
create or replace function evenkeel._declare_queue(
    queue text, group_concurrency int, keep_succeeded float8, keep_dead float8, keep_cancelled float8
) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._queue_id(queue);
begin
    -- A restart with the same limits need not wait for the lock.
    perform evenkeel._lock_limits(queue) from evenkeel._queue q
    where q.id = queue_id and q.declared_group_concurrency is distinct from group_concurrency;
    if found then
        update evenkeel._queue q set declared_group_concurrency = group_concurrency where q.id = queue_id;
    end if;

    update evenkeel._queue q set
        keep_succeeded = make_interval(secs => keep_succeeded),
        keep_dead = make_interval(secs => keep_dead),
        keep_cancelled = make_interval(secs => keep_cancelled)
    where q.id = queue_id;
    return queue_id;
end $$;
