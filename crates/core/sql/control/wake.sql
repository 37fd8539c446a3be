-- Wakes a batch of the lanes whose time has come, and returns their groups.
create or replace function evenkeel._wake(queue_id int, streams bytea[]) returns text[]
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    group_keys text[];
begin
    with woken as (
        update evenkeel._parked p set wake_at = '-infinity'
        where p.ctid = any(array(
            select due.ctid from unnest(streams) s(stream), lateral (
                select p.ctid from evenkeel._parked p
                where p.queue_id = queue_id and p.stream = s.stream and p.wake_at > '-infinity' and p.wake_at <= now
                order by p.wake_at limit 2000
            ) due))
        returning p.group_key
    )
    select array_agg(woken.group_key) into group_keys from woken;
    return group_keys;
end $$;
