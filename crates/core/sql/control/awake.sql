-- The next `most` groups of each stream, from next_key on, whose parked lanes are awake. Forgets those that have run dry.
create or replace function evenkeel._awake(queue_id int, streams bytea[], next_key text, most int) returns text[]
language plpgsql as $$
#variable_conflict use_variable
declare
    group_keys text[];
begin
    with awake as materialized (
        select first.* from unnest(streams) s(stream), lateral (
            select p.ctid, p.stream, p.group_key from evenkeel._parked p
            where p.queue_id = queue_id and p.stream = s.stream and p.wake_at = '-infinity' and p.group_key >= next_key
            order by p.group_key limit most
        ) first
    ), dry as (
        delete from evenkeel._parked p
        where p.ctid = any(array(
            select a.ctid from awake a
            where not exists (select from evenkeel._first_in(evenkeel._lane(evenkeel._parked_stream(a.stream), a.group_key)))))
    )
    select array_agg(a.group_key) into group_keys from awake a;
    return group_keys;
end $$;
