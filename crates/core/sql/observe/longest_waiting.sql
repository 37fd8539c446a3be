-- The keys of the groups that have waited longest. It goes by the next job in each lane of the first 2,000 groups,
-- and by the 10,000 ready jobs with the lowest ids, so it can miss one.
create or replace function evenkeel._longest_waiting(queue text, most int) returns text[]
language plpgsql stable as $$
#variable_conflict use_variable
declare
    streams bytea[] := (evenkeel._streams_in_use(queue)).every;
begin
    return array(
        select j.group_key
        from (
            select j.group_key, j.run_at
            from unnest(streams) s(stream), evenkeel._sweep(array[s.stream], chr(1), 2000) swept, lateral (
                select j.group_key, j.run_at from evenkeel._ready j where j.ctid = any(swept.heads) offset 0
            ) j
            union all
            select * from evenkeel._eldest(queue, 10000) j where j.group_key <> ''
        ) j
        group by j.group_key order by min(j.run_at), j.group_key limit most);
end $$;
call evenkeel._pin_plans('evenkeel._longest_waiting');
