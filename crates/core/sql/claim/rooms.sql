-- How many more jobs of each of these groups may start.
create or replace function evenkeel._rooms(queue_id int, group_keys text[], group_limit int, has_groups boolean)
returns int[]
language plpgsql as $$
#variable_conflict use_variable
declare
    unlimited constant int := 2147483647;
    rooms int[] := array_fill(group_limit, array[cardinality(group_keys)]);
    -- Jobs without a group have no limit. Their key sorts first.
    limited text[] := case when group_keys[1] = '' then group_keys[2:] else group_keys end;
    running jsonb;
begin
    if group_limit < unlimited or has_groups then
        select r.counts into running from evenkeel._running_in(queue_id, limited) r;
    end if;

    if has_groups or running is not null then
        rooms := array(
            select coalesce(case when has_groups then (
                select own.concurrency from evenkeel._own_limits(queue_id, named.key) own
            ) end, group_limit) - coalesce((running -> named.key)::int, 0)
            from unnest(group_keys) named(key));
    end if;
    if group_keys[1] = '' then
        rooms[1] := unlimited;
    end if;
    return rooms;
end $$;
