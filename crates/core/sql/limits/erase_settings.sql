-- Deletes all that is kept of a group in one queue, but its jobs.
create or replace function evenkeel._erase_settings(queue text, group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
begin
    perform evenkeel._set_limits(queue, 'group', group_key, '{"concurrency": null, "rate": null, "weight": null, "paused": null}');
    delete from evenkeel._bucket b where b.queue_id = queue_id and b.group_key = group_key;
    delete from evenkeel._parked p
    where p.lane = any(array(
        select evenkeel._lane(s.stream, group_key) from evenkeel._parked_streams(queue_id) s
        where not exists (select from evenkeel._first_in(evenkeel._lane(evenkeel._parked_stream(s.stream), group_key)))));
end $$;
call evenkeel._pin_plans('evenkeel._erase_settings');
