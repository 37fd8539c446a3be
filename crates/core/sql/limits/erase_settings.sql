-- Deletes all that is kept of a group in one queue, but its jobs.
create or replace function evenkeel._erase_settings(queue text, group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._lock_limits(queue);
begin
    perform evenkeel._set_limits(queue, 'group', group_key, '{"concurrency": null, "rate": null, "weight": null, "paused": null}');
    delete from evenkeel._bucket b where b.queue_id = queue_id and b.group_key = group_key;
    perform evenkeel._read_receipts(queue_id, false);
    -- An account that still has jobs leaves its group in the ring.
    with closed as (delete from evenkeel._account a where a.queue_id = queue_id and a.group_key = group_key returning a.streams)
    insert into evenkeel._turn select evenkeel._lane(unnest(closed.streams), group_key), 0, group_key from closed;
    perform evenkeel._delete_dry_rows(
        array(select t.ctid from evenkeel._turn t where t.group_key = group_key),
        array(select f.ctid from evenkeel._flow f where f.group_key = group_key),
        array(select w.ctid from evenkeel._waiter w where w.group_key = group_key));
end $$;
call evenkeel._pin_plans('evenkeel._erase_settings');
