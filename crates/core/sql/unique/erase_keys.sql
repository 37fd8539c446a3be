-- Deletes a batch of a group's unique keys, of each kind, and returns how many. A key for a period outlives its job.
create or replace function evenkeel._erase_keys(group_key text, batch int) returns int
language plpgsql as $$
declare
    erased int;
begin
    with recursive kinds(name) as (
        select ''::bytea
        union all
        select following.name from kinds, lateral (
            select substr(u.key, 1, position(decode('00', 'hex') in u.key) - 1) as name from evenkeel._unique u
            where u.key > kinds.name || decode('01', 'hex') order by u.key limit 1
        ) following
    )
    delete from evenkeel._unique doomed
    where doomed.key = any(array(
        select first.key
        from kinds, evenkeel._scoped_key(convert_from(kinds.name, 'UTF8'), group_key, '') scope(prefix), lateral (
            select u.key from evenkeel._unique u
            where u.key between scope.prefix and scope.prefix || decode('ff', 'hex') order by u.key limit batch
        ) first));
    get diagnostics erased = row_count;
    return erased;
end $$;
call evenkeel._pin_plans('evenkeel._erase_keys');
