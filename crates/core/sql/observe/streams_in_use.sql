-- The streams that hold a queue's ready jobs: all of them, and those that claims read.
create or replace function evenkeel._streams_in_use(queue text, out every bytea[], out open bytea[])
language sql stable as $$
    select array_agg(s.stream), array_agg(s.stream) filter (where s.stream = evenkeel._stream(s.queue, s.kind))
    from evenkeel._ready_streams() s where s.queue = $1
$$;
call evenkeel._pin_plans('evenkeel._streams_in_use');

-- For each group, those of these streams in which it has a ready job. This spares a probe of each stream for each of so many groups
-- where kinds are many and most have few groups. It is null where those probes would be about as cheap.
create or replace function evenkeel._streams_by_group(streams bytea[], groups int) returns jsonb
language plpgsql stable as $$
declare
    most_lanes bigint := least(cardinality(streams)::bigint * groups / 10, 100000);
begin
    if (cardinality(streams) > 16 and most_lanes >= cardinality(streams)) is not true then
        return null;
    end if;
    return (
        select case when sum(g.lanes) <= most_lanes then jsonb_object_agg(g.group_key, g.streams::text) end
        from (
            select lane.group_key, array_agg(lane.stream) as streams, count(*) as lanes from (
                select hop.group_key, s.stream from unnest(streams) s(stream), lateral (
                    with recursive hop(group_key, next_lane) as (
                        select null::text collate "C", s.stream
                        union all
                        select j.group_key, evenkeel._past_lane(s.stream, j.group_key) from hop, lateral (
                            select j.lane, j.group_key from evenkeel._ready j where j.lane >= hop.next_lane order by j.lane limit 1
                        ) j
                        where j.lane < evenkeel._past(s.stream)
                    )
                    select hop.group_key from hop offset 1
                ) hop
                limit most_lanes + 1
            ) lane group by lane.group_key
        ) g);
end $$;

-- The streams in which to look for a group's jobs, given what _streams_by_group has made of them.
create or replace function evenkeel._streams_of_group(streams bytea[], by_group jsonb, group_key text) returns bytea[]
language sql stable as $$
    select case when by_group is null then streams else (by_group ->> group_key)::bytea[] end
$$;
