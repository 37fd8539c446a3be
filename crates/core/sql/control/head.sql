-- A group's first job, and whether it has any job from before the round's horizon. `swept` is the first job that a sweep
-- saw, which may not be the first of all if the group has parked ones. With `has_parked`, the second half of
-- the streams are the parked variants of the first.
create or replace function evenkeel._head(streams bytea[], has_parked boolean, group_key text, swept tid, horizon bigint)
returns table (head tid, is_in_round boolean)
language sql stable as $$
    select first.head, case when horizon is null or first.head is null then true else
        (select j.id <= horizon from evenkeel._ready j where j.ctid = first.head) or evenkeel._predates(streams, group_key, horizon) end
    from (
        select case
            when swept is not null and not (has_parked and exists (
                select from unnest(streams[:cardinality(streams) / 2]) s(stream), lateral (
                    select from evenkeel._parked p where p.lane = evenkeel._lane(s.stream, $3) limit 1
                ) parked
            )) then swept
            else (
                select j.place from unnest(streams) s(stream), evenkeel._first_in(evenkeel._lane(s.stream, group_key)) j
                order by j.priority desc, j.id limit 1)
        end as head
        offset 0
    ) first
$$;
