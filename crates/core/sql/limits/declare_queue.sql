-- Replaces all that code declares of a queue, and returns the queue's id. `limits` is an array of objects with the
-- columns of _limit that are set. Times are in seconds.
create or replace function evenkeel._declare_queue(
    queue text, limits jsonb, keep_succeeded float8, keep_dead float8, keep_cancelled float8
) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._queue_id(queue);
    declared evenkeel._limit[] := array(
        select l from jsonb_array_elements(limits) given(limits),
            jsonb_populate_record(null::evenkeel._limit, given.limits || jsonb_build_object('queue_id', queue_id, 'declared', true)) l
        where num_nonnulls(l.concurrency, l.rate, l.weight) > 0 order by l.scope, l.name collate "C");
begin
    -- A restart with the same limits need not wait for the lock.
    if declared <> array(
        select l from evenkeel._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared order by l.scope, l.name
    ) then
        perform evenkeel._lock_limits(queue);
        delete from evenkeel._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared;
        insert into evenkeel._limit select * from unnest(declared);
        perform evenkeel._summarize(queue_id);
    end if;

    update evenkeel._queue q set
        keep_succeeded = make_interval(secs => keep_succeeded),
        keep_dead = make_interval(secs => keep_dead),
        keep_cancelled = make_interval(secs => keep_cancelled)
    where q.id = queue_id;
    return queue_id;
end $$;
call evenkeel._pin_plans('evenkeel._declare_queue');
