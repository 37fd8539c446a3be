-- The first job of each group. It is null for a group with no job from before the round's horizon, if there is one.
-- `swept` are the first jobs that a sweep saw, which may not be the first of all where a group has parked jobs.
create or replace function evenkeel._heads(
    streams bytea[], all_streams bytea[], group_keys text[], swept tid[], horizon bigint
) returns tid[]
language plpgsql as $$
declare
    has_parked boolean := all_streams <> streams;
    heads tid[] := swept;
begin
    if has_parked or swept is null then
        heads := array(
            select case
                when g.swept is not null and not exists (
                    select from unnest(streams) s(stream), lateral (
                        select from evenkeel._parked p where p.lane = evenkeel._lane(s.stream, g.key) limit 1
                    ) parked
                ) then g.swept
                when cardinality(all_streams) = 1 then (select j.place from evenkeel._first_in(evenkeel._lane(streams[1], g.key)) j)
                else (
                    select j.place from unnest(all_streams) s(stream), evenkeel._first_in(evenkeel._lane(s.stream, g.key)) j
                    order by j.priority desc, j.id limit 1)
            end
            from unnest(group_keys, swept) g(key, swept));
    end if;
    if horizon is not null then
        heads := array(
            select case
                when g.head is null or (select j.id <= horizon from evenkeel._ready j where j.ctid = g.head) then g.head
                when evenkeel._predates(all_streams, g.key, horizon) then g.head
            end
            from unnest(group_keys, heads) g(key, head));
    end if;
    return heads;
end $$;
