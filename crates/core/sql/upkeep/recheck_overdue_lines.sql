-- Opens the lines that no claim has come for, as when the worker that freed a key has left or is busy. This waits for no lock.
create or replace function evenkeel._recheck_overdue_lines(overdue_by interval) returns void
language plpgsql as $$
declare
    due_by timestamptz := clock_timestamp() - overdue_by;
    claimer evenkeel._claimer;
    resource record;
begin
    claimer.resource_ids := '{}';
    claimer.is_contended := true;
    -- A resource has no claims of its own to read its notes.
    for resource in
        select q.id from (select n.queue from evenkeel._note n where n.queue > chr(1) and n.queue < chr(2) order by n.queue limit 1) n, evenkeel._queue q
        where q.name = n.queue
    loop
        claimer := evenkeel._lock_resource(claimer, resource.id);
    end loop;
    loop
        select r.queue_id into claimer.queue_id from evenkeel._recheck r where r.queue_id > coalesce(claimer.queue_id, 0) order by r.queue_id, r.due_at limit 1;
        exit when not found;
        if (select r.due_at from evenkeel._recheck r where r.queue_id = claimer.queue_id order by r.due_at limit 1) <= due_by then
            claimer := evenkeel._recheck_lines(claimer);
        end if;
    end loop;
end $$;
call evenkeel._pin_plans('evenkeel._recheck_overdue_lines');
