-- Locks the next jobs of each group: as many as its share and its room allow. Rows that someone else
-- has locked are passed over.
create or replace function evenkeel._pick(
    streams bytea[], group_keys text[], rooms int[], share int, out picks tid[], out has_conditions boolean
)
language plpgsql as $$
begin
    select array_agg(picked.ctid), bool_or(evenkeel._has_conditions(picked.options, picked.rescues))
    into picks, has_conditions
    from unnest(group_keys, rooms) g(key, room), lateral (
        select leading_jobs.ctid, leading_jobs.options, leading_jobs.rescues
        from unnest(streams) s(stream), lateral (
            select j.ctid, j.options, j.rescues, j.priority, j.id from evenkeel._ready j
            where j.lane = evenkeel._lane(s.stream, g.key)
            order by j.priority desc, j.id limit least(g.room, share)
            for update skip locked
        ) leading_jobs
        order by leading_jobs.priority desc, leading_jobs.id limit least(g.room, share)
    ) picked;
end $$;
