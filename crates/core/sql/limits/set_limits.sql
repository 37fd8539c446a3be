-- Changes an operator's row of _limit. `change` is an object with the columns to set, or with null to clear.
create or replace function evenkeel._set_limits(queue text, scope evenkeel._scope, name text, change jsonb) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
    was_undefined boolean := case when starts_with(queue, chr(1)) then not evenkeel._is_defined(queue_id) else false end;
    limits evenkeel._limit;
begin
    delete from evenkeel._limit l where l.queue_id = queue_id and l.scope = scope and l.name = name and not l.declared
    returning l.* into limits;
    limits := jsonb_populate_record(
        limits, change || jsonb_build_object('queue_id', queue_id, 'scope', scope, 'name', name, 'declared', false));
    if num_nonnulls(limits.concurrency, limits.rate, limits.weight, limits.paused, limits.max_waiting) > 0 then
        insert into evenkeel._limit select limits.*;
        if scope = 'tier' then
            perform evenkeel._refuse('set a tier''s limits', evenkeel._tiers_fault(queue));
        end if;
    end if;
    perform evenkeel._summarize(queue_id);

    if was_undefined and evenkeel._is_defined(queue_id) then
        perform evenkeel._wake_if_resource(queue_id);
    end if;
    if limits.paused and scope = 'group' then
        return;
    end if;
    -- Resuming also ends a snooze.
    delete from evenkeel._snooze s where change -> 'paused' = 'null' and s.queue_id = queue_id and s.group_key = name;
    if scope = 'group' then
        perform evenkeel._wake_groups(queue, array[name]);
    else
        perform evenkeel._wake_if_resource(queue_id);
    end if;
end $$;
call evenkeel._pin_plans('evenkeel._set_limits');
