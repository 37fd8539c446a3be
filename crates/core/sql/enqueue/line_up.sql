-- Whoever makes a job ready adds its lane to the ring, and to its group's flows if it uses resources. This only inserts, so it waits for
-- nobody. A claim that finds the lane empty deletes only rows that it can see, and so never that of a job which it cannot.
create or replace function evenkeel._line_up() returns trigger
language plpgsql set plan_cache_mode = force_generic_plan as $$
begin
    with lanes as materialized (
        select j.lane, substr(j.lane, 1, 8 + octet_length(min(j.group_key))) as group_lane, min(j.group_key) as group_key,
            max(j.priority) as priority, min(j.id) as id, count(*) = 1 as is_lone
        from added j group by j.lane having substr(j.lane, 1, 8) = evenkeel._stream(min(j.queue), min(j.kind))
    ), flows as (
        insert into evenkeel._flow select l.group_lane, l.priority, l.id, l.lane, l.group_key from lanes l where l.lane <> l.group_lane
    )
    insert into evenkeel._turn select l.group_lane, l.id, l.group_key, l.is_lone from lanes l;
    return null;
end $$;

create or replace trigger _line_up after insert on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._line_up();
create or replace trigger _line_up_moved after update on evenkeel._ready
referencing new table as added for each statement execute function evenkeel._line_up();
