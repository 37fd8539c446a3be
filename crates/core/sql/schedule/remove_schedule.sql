-- Removes a stored schedule. Returns that it did, or why not.
create or replace function evenkeel._remove_schedule(group_key text, name text) returns text
language plpgsql as $$
#variable_conflict use_variable
begin
    delete from evenkeel._schedule s where s.group_key = group_key and s.name = name and not s.declared;
    if found then
        return 'removed';
    end if;
    return coalesce(
        (select 'declared' from evenkeel._schedule_in_effect s where s.group_key = group_key and s.name = name),
        'not_found');
end $$;
call evenkeel._pin_plans('evenkeel._remove_schedule');
