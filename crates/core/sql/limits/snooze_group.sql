-- Lets a group, a resource's key, or with '' a whole resource, start nothing for this many seconds.
create or replace function evenkeel._snooze_group(queue text, group_key text, seconds float8) returns void
language plpgsql as $$
declare
    locked_id int := evenkeel._lock_limits(queue);
begin
    insert into evenkeel._snooze values (locked_id, _snooze_group.group_key, clock_timestamp() + make_interval(secs => seconds));
end $$;
