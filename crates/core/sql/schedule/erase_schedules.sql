-- Deletes a batch of a group's schedules, in all queues, and returns how many. A declared one comes back only
-- when a worker declares it anew.
create or replace function evenkeel._erase_schedules(group_key text, batch int) returns int
language plpgsql as $$
#variable_conflict use_variable
declare
    of_group jsonb := jsonb_build_object('group_key', nullif(group_key, ''));
    erased int;
begin
    perform evenkeel._lock_declarers();
    update evenkeel._declarer d
    set schedules = jsonb_path_query_array(d.schedules, '$[*] ? (@.group_key != $group_key)', of_group)
    where d.schedules @> jsonb_build_array(of_group);

    -- By name, because a tick that this waits for moves the row.
    delete from evenkeel._schedule s
    using (
        select first.name, first.declared,
            sum(octet_length(first.payload)) over (order by first.name, first.declared rows unbounded preceding exclude current row)
                as bytes_before
        from evenkeel._schedule first
        where first.group_key = nullif(group_key, '') order by first.name, first.declared limit batch
    ) doomed
    where s.group_key = group_key and s.name = doomed.name and s.declared = doomed.declared
        and coalesce(doomed.bytes_before, 0) < evenkeel._batch_bytes();
    get diagnostics erased = row_count;
    return erased;
end $$;
call evenkeel._pin_plans('evenkeel._erase_schedules');
