-- Locks the next jobs of each group: as many as its share and its room allow. Rows that someone else
-- has locked are passed over.
create or replace function evenkeel._pick(streams bytea[], group_keys text[], rooms int[], share int)
returns tid[]
language plpgsql as $$
begin
    return array(
        select picked.ctid
        from unnest(group_keys, rooms) g(key, room), lateral (
            select leading_jobs.ctid
            from unnest(streams) s(stream), lateral (
                select j.ctid, j.priority, j.id from evenkeel._ready j
                where j.lane = evenkeel._lane(s.stream, g.key)
                order by j.priority desc, j.id limit least(g.room, share)
                for update skip locked
            ) leading_jobs
            order by leading_jobs.priority desc, leading_jobs.id limit least(g.room, share)
        ) picked);
end $$;
