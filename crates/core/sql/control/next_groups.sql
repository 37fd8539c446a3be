-- The next `most` groups from next_key on that may have a job: among those named, or else all that a sweep finds or
-- whose parked lanes are awake. A head is null where it is not known.
create or replace function evenkeel._next_groups(
    queue_id int, streams bytea[], has_parked boolean, among text[], next_key text, most int,
    out group_keys text[], out heads tid[], out newest bigint
)
language plpgsql as $$
#variable_conflict use_variable
declare
    others text[] := among;
begin
    if among is null then
        select * into group_keys, heads, newest from evenkeel._sweep(streams, next_key, most);
        if has_parked then
            others := evenkeel._awake(queue_id, streams, next_key, most);
        end if;
    end if;
    if others is not null then
        select array_agg(g.key), array_agg(g.head) filter (where among is null) into group_keys, heads
        from (
            select distinct on (1) named.key collate "C", named.head
            from unnest(coalesce(group_keys, '{}') || others, heads) named(key, head)
            where named.key collate "C" >= next_key order by 1 limit most
        ) g;
    end if;
end $$;
